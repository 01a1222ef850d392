"""A matrix's three sheets, in promptautomator's format: prompts, configs and user data."""

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, TypeVar

from moot.errors import InputError, Problem, suggest
from moot.files.document import Document
from moot.files.sheets import bare, read_sheet
from moot.matrix.rows import Entry, as_text, distinct, is_document, read_entries, section
from moot.matrix.values import read_settings, read_shape, read_switch
from moot.tools.tool import Schema

T = TypeVar("T")
Executable = Literal["Completion", "Embeddings", "Thread"]

TOKENS = ("__RFORMAT__", "__FILENAME__", "__USERDATA__")

_TOKEN = re.compile("|".join(TOKENS))
_PROMPTS = {
    "Prompt ID": ("ID",),
    "Prompt": (),
    "Instruction": ("Instructions", "System", "System Prompt"),
    "Response": ("Response Format",),
}
_CONFIGS = {
    "Model": (),
    "Executable": (),
    "File Path": ("File",),
    "Fine Tuning": ("Settings",),
    "Assistant": (),
    "File Search": (),
    "Vector Store": (),
    "Code Interpreter": ("Code Interpret",),
    "ID Column": (),
    "Name": ("Config ID", "Test ID"),
}
_EXECUTABLES: dict[str, Executable] = {
    "completion": "Completion",
    "embedding": "Embeddings",
    "thread": "Thread",
}

log = logging.getLogger("moot")


@dataclass(frozen=True)
class Profile:
    name: str
    answers: dict[str, str]

    @property
    def text(self) -> str:
        return "\n".join(f"{_asked(question)} {said}" for question, said in self.answers.items())


@dataclass(frozen=True)
class Prompt:
    id: str
    label: str
    """The id, which several prompts may share, made distinct."""
    text: str
    instructions: str
    response: str
    schema: Schema | None
    entry: Entry = field(compare=False, repr=False)

    def using(self, token: str) -> str | None:
        """The heading of a cell that holds the token."""
        return next((name for name in ("Prompt", "Instruction") if token in self.entry[name]), None)

    def filled(self, file_name: str, profile: Profile | None) -> tuple[str, str]:
        """The instructions and the request. One pass, so a token in a value stays as typed."""
        given = (self.response, file_name, profile.text if profile else "")
        values = dict(zip(TOKENS, given, strict=True))
        instructions, request = (
            _TOKEN.sub(lambda found: values[found[0]], text)
            for text in (self.instructions, self.text)
        )
        return instructions, request


@dataclass(frozen=True)
class Config:
    name: str
    model: str
    executable: Executable
    file: str
    settings: dict[str, Any]
    assistant_id: str
    file_search: bool
    vector_store_id: str
    code_interpreter: bool
    id_column: str
    entry: Entry = field(compare=False, repr=False)

    @property
    def file_id(self) -> str:
        """That of a file which OpenAI already holds."""
        return self.file if re.fullmatch(r"file[-_]\w+", self.file) else ""

    @property
    def file_name(self) -> str:
        return re.split(r"[\\/]", self.file)[-1]


def read_prompts(name: str | Path) -> list[Prompt]:
    entries = read_entries(name, _PROMPTS, "prompts")
    ids = [entry["Prompt ID"] or f"prompt {n}" for n, entry in enumerate(entries, 1)]
    return list(map(_prompt, ids, distinct(ids), entries))


def read_configs(name: str | Path) -> list[Config]:
    return list(map(_config, read_entries(name, _CONFIGS, "configs")))


def read_profiles(name: str | Path) -> list[Profile]:
    """A question that someone left blank is left out of their profile."""
    people = list(_people_in_document(name) if is_document(name) else _people_in_sheet(name))
    for person in (person for person, answers in people if not answers):
        log.info("%s: %s answered nothing, and is left out.", name, person)
    if not (people := [(person, answers) for person, answers in people if answers]):
        message = "has no answers. Put the questions down a column, and each person in another."
        raise InputError(Problem(message, str(name)))
    names, answers = zip(*people, strict=True)
    return list(map(Profile, distinct(names), answers))


def _prompt(name: str, label: str, entry: Entry) -> Prompt:
    if not (entry["Prompt"] or entry["Instruction"]):
        raise entry.error("Prompt", "is empty. Fill it in, or remove the row.")
    schema = _read(entry, "Response", read_shape)
    texts = (entry["Prompt"], entry["Instruction"], entry["Response"])
    prompt = Prompt(name, label, *texts, schema, entry)
    if prompt.using("__RFORMAT__") and not prompt.response:
        raise entry.error("Response", "is empty, and the row uses __RFORMAT__. Fill it in.")
    for heading in ("Prompt", "Instruction"):
        for word in re.findall(r"__\w{1,20}?__", entry[heading]):
            if word not in TOKENS and (close := get_close_matches(word.upper(), TOKENS, 1, 0.85)):
                message = f"{word} is no token, and is sent as it is. Did you mean {close[0]}?"
                log.warning("%s", entry.problem(heading, message))
    return prompt


def _config(entry: Entry) -> Config:
    executable = _read(entry, "Executable", _executable)
    _, assistant_id = _switch_or_id(entry, "Assistant", "asst_")
    store, store_id = _switch_or_id(entry, "Vector Store", "vs_")
    search = _read(entry, "File Search", read_switch)
    code = bool(_read(entry, "Code Interpreter", read_switch))
    if search is None:
        search = store or not code
    thread, file = executable == "Thread", entry["File Path"]
    if executable == "Embeddings" and not file:
        raise entry.error("File Path", "is empty, and Embeddings needs a data set. Name one.")
    return Config(
        name=entry["Name"],
        model=entry["Model"],
        executable=executable,
        file=file,
        settings=_read(entry, "Fine Tuning", read_settings),
        assistant_id=assistant_id if thread else "",
        file_search=thread and search and bool(file or store_id),
        vector_store_id=store_id if thread and search else "",
        code_interpreter=thread and code,
        id_column=entry["ID Column"],
        entry=entry,
    )


def _executable(text: str) -> Executable:
    if (word := bare(text or "completion").removesuffix("s")) not in _EXECUTABLES:
        raise ValueError(f"'{text:.40}' is unknown. {suggest(text, _EXECUTABLES.values())}")
    return _EXECUTABLES[word]


def _switch_or_id(entry: Entry, heading: str, prefix: str) -> tuple[bool, str]:
    if re.fullmatch(rf"{prefix}[\w-]+", text := entry[heading]):
        return True, text
    try:
        return bool(read_switch(text)), ""
    except ValueError:
        message = f"'{text:.40}' is unknown. Write TRUE, FALSE or an id that starts with {prefix}."
        raise entry.error(heading, message) from None


def _read(entry: Entry, heading: str, read: Callable[[str], T]) -> T:
    try:
        return read(entry[heading])
    except ValueError as error:
        raise entry.error(heading, str(error)) from None


def _people_in_sheet(name: str | Path) -> Iterator[tuple[str, dict[str, str]]]:
    sheet = read_sheet(name, ("question", "questions"))
    header = sheet.header
    known = [n for n, cell in enumerate(header.cells) if bare(cell) in ("question", "questions")]
    used = [n for n in range(len(header.cells)) if any(row[n] for row in sheet.rows)]
    first = (known or used or [0])[0]
    if asked := [n for n, cell in enumerate(header.cells) if cell.endswith("?")]:
        message = (
            "is a question, in the row that names the people. Start with a row such as "
            "Question, Ana, Ben, and put the questions down the first column."
        )
        raise InputError(sheet.problem(header, asked[0], message))
    if not known:
        log.info("%s", sheet.problem(header, first, "is taken to hold the questions."))
    numbering = [n for n in range(first) if bare(header[n]) in ("", "no", "number", "id")]
    people = [n for n in range(len(header.cells)) if n != first and n not in numbering]
    rows = [row for row in sheet.rows if any(row[n] for n in people)]
    seen: set[str] = set()
    for row in rows:
        if not row[first] or row[first] in seen:
            cause = "repeats a question" if row[first] else "is empty, beside an answer"
            raise InputError(sheet.problem(row, first, f"{cause}. Give the row one of its own."))
        seen.add(row[first])
    for position, n in enumerate(people, 1):
        answers = {sheet.text(row, first): sheet.text(row, n) for row in rows if row[n]}
        if header[n] or answers:
            yield header[n] or f"person {position}", answers


def _people_in_document(name: str | Path) -> Iterator[tuple[str, dict[str, str]]]:
    document = Document.read(Path(name).expanduser())
    people, start = section(document, "userdata", "profiles")
    fix = "must map each person's name to their questions and answers."
    if not isinstance(people, dict | list):
        raise InputError(document.problem(start, fix))
    for key, given in people.items() if isinstance(people, dict) else enumerate(people):
        if not isinstance(given, dict):
            raise InputError(document.problem((*start, key), fix))
        said = {q: as_text(document, answer, (*start, key, q)) for q, answer in given.items()}
        person = key if isinstance(key, str) else f"person {key + 1}"
        yield person, {question: answer for question, answer in said.items() if answer}


def _asked(question: str) -> str:
    return question if question.endswith(("?", ":", "\uff1f")) else f"{question}:"
