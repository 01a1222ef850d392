"""LangFuzz's files: the config and its prompts, the persistence file, and the dump."""

import json
import logging
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from string import Formatter
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr

from moot.errors import InputError, Problem, suggest
from moot.files.document import Document, Strict, Text, json_value
from moot.files.text import read_text, shown
from moot.files.writing import replacing
from moot.files.yaml import Parsed, Place

log = logging.getLogger("moot")

PLACEHOLDERS = {
    "judge_prompt": ("question_1", "answer_1", "question_2", "answer_2"),
    "question_gen_prompt": ("chatbot_description", "n"),
}
MAX_HISTORY_BYTES = 200_000_000

_SPELLINGS = {"question_gent_prompt": "question_gen_prompt", "persistence-path": "persistence_path"}
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def _whole(name: str, most: int) -> BeforeValidator:
    def check(value: object) -> int:
        if not (found := re.fullmatch(r"\+?([0-9]{1,9})(\.0*)?", str(value).strip())) or not (
            1 <= int(found[1]) <= most
        ):
            raise ValueError(
                f"'{name}' must be a whole number from 1 to {most}, not {value!r:.60}."
            )
        return int(found[1])

    return BeforeValidator(check)


class Config(Strict):
    chatbot_description: Text
    model_file: Text
    judge_model: Text | None = None
    question_gen_model: Text | None = None
    judge_prompt: Text | None = None
    question_gen_prompt: Text | None = None
    dataset_id: Text | None = None
    persistence_path: Text | None = None
    n: Annotated[int, _whole("n", 100_000)] = 10
    max_concurrency: Annotated[int, _whole("max_concurrency", 1000)] = 10
    n_prefill_questions: Annotated[int, _whole("n_prefill_questions", 100_000)] = 10
    max_similarity: Annotated[int, _whole("max_similarity", 10)] = 10
    _document: Document = PrivateAttr()

    @property
    def file(self) -> Path:
        return Path(self._document.file)

    @property
    def persistence(self) -> Path | None:
        return Path(self.persistence_path).expanduser() if self.persistence_path else None

    def problem(self, key: str, message: str) -> Problem:
        """Placed on the key's line, unless a flag gave the value."""
        if (key,) in self._document.parsed.lines:
            return self._document.problem((key,), message)
        return Problem(message)


def read_config(path: Path, flags: Mapping[str, Any]) -> Config:
    """Flags that are not None win over the file. Paths come back from the working folder."""
    document = _flattened(Document.read(path))
    flags = {key: value for key, value in flags.items() if value is not None}
    for key in flags:
        document.parsed.lines.pop((key,), None)
    try:
        stand_ins = {"chatbot_description": "-", "model_file": "-"}
        Document("", Parsed(stand_ins | flags)).validate(Config)
    except InputError as error:
        raise InputError(*(problem.message for problem in error.problems)) from None
    config = document.validate(Config, document.parsed.value | flags)
    config._document = document
    for key in PLACEHOLDERS:
        _check_prompt(config, key)
    config.model_file = _locate(config, "model_file", path.parent)
    if config.persistence_path and "persistence_path" not in flags:
        config.persistence_path = _locate(config, "persistence_path", path.parent)
    return config


def _flattened(document: Document) -> Document:
    """Each known key once, at the top, under its usual spelling. LangFuzz ignores all others."""
    top = document.parsed.value
    if not isinstance(top, dict):
        message = "must be a map, with the keys 'chatbot_description' and 'model_file'."
        raise InputError(document.problem((), message))
    nested = top.get("configurable")
    if not isinstance(nested, dict | None):
        raise InputError(document.problem(("configurable",), "'configurable' must be a map."))
    places: dict[Place, Any] = {(key,): top[key] for key in top if key != "configurable"}
    places |= {("configurable", key): value for key, value in (nested or {}).items()}
    flat = Parsed({})
    for place, value in places.items():
        key = _SPELLINGS.get(str(place[-1]), str(place[-1]))
        if key not in Config.model_fields:
            hint = suggest(key.lower(), [*Config.model_fields, "configurable"])
            log.warning("%s", document.problem(place, f"unknown key '{key}' is ignored. {hint}"))
        elif key in flat.value and value != flat.value[key]:
            message = f"'{key}' is also on line {flat.lines[key,]}, which is used. Keep one."
            log.warning("%s", document.problem(place, message))
        elif value is not None or Config.model_fields[key].is_required():
            flat.value[key], flat.lines[key,] = value, document.line(place)
            if place in document.parsed.typed:
                flat.typed[key,] = document.parsed.typed[place]
    return Document(document.file, flat)


def _locate(config: Config, key: str, folder: Path) -> str:
    """Beside the config, or else in the working folder, which is where LangFuzz looks."""
    written: str = getattr(config, key)
    try:
        paths = [start / Path(written).expanduser() for start in (folder, Path())]
        found = list({path.resolve(): path for path in paths if path.is_file()}.values())
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(config.problem(key, f"'{key}' is not a usable path: {error}.")) from None
    if len(found) > 1:
        message = f"'{written}' is in the working folder too. Using {shown(found[0])}."
        log.warning("%s", config.problem(key, message))
    if not found and key == "model_file":
        hint = suggest(paths[0].name, (path.name for path in paths[0].parent.glob("*.py")))
        message = f"'{key}' names '{written}', which is no file here or beside the config. {hint}"
        raise InputError(config.problem(key, message))
    return str((found or paths)[0])


def _check_prompt(config: Config, key: str) -> None:
    if not (template := getattr(config, key)):
        return
    unused = [name for name in PLACEHOLDERS[key] if not re.search(rf"\{{{name}[}}!:]", template)]
    for word in _PLACEHOLDER.findall(template):
        if word not in PLACEHOLDERS[key] and (meant := get_close_matches(word, unused, 1, 0.8)):
            message = f"'{key}' has {{{word}}}, which is never filled. Did you mean {{{meant[0]}}}?"
            raise InputError(config.problem(key, message))
    if unseen := [f"{{{name}}}" for name in unused if name.startswith("answer")]:
        message = f"'{key}' lacks {' and '.join(unseen)}, so the judge cannot compare the answers."
        log.warning("%s", config.problem(key, message))


def fill(template: str, values: Mapping[str, object]) -> str:
    """In one pass. A template that `str.format` takes, as LangFuzz's must, keeps its meaning.

    In any other, such as one that shows some JSON, all but the placeholders is text.
    """
    with suppress(ValueError, LookupError):
        if all(name is None or name in values for _, name, _, _ in Formatter().parse(template)):
            return template.format_map(values)
    return _PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), template)


class Persistence(BaseModel):
    """What earlier runs leave for later ones. Keys of the user's own are kept."""

    model_config = ConfigDict(extra="allow")

    generated_questions: list[str] = []
    dataset_id: str | None = None


def read_persistence(path: Path | None) -> Persistence:
    if (
        path is None
        or not path.exists()
        or not (text := read_text(path, MAX_HISTORY_BYTES)).strip()
    ):
        return Persistence()
    try:
        return Document("", Parsed(json_value(text, shown(path)))).validate(Persistence)
    except InputError as error:
        first = error.problems[0]
        line = first.line if first.file else None
        raise InputError(Problem(first.message, shown(path), line)) from None


def persist(
    path: Path | None, questions: Iterable[str] = (), dataset_id: str | None = None
) -> None:
    """Add to the file as it now stands, since another run may have added to it too."""
    if path is None:
        return
    saved = read_persistence(path)
    saved.generated_questions = list(dict.fromkeys([*saved.generated_questions, *questions]))
    saved.dataset_id = dataset_id or saved.dataset_id
    _write(path, saved.model_dump(exclude=None if saved.dataset_id else {"dataset_id"}))


class Judgement(BaseModel):
    logic: str
    similarity: int = Field(ge=1, le=10)


class Entry(BaseModel):
    """One pair in the dump."""

    input_1: str
    input_2: str
    output_1: str
    output_2: str
    judge: Judgement


def write_dump(path: Path, entries: Iterable[Entry]) -> None:
    _write(path, [entry.model_dump() for entry in entries])


def _write(path: Path, value: object) -> None:
    # ASCII, because LangFuzz reads these files in whatever encoding the machine defaults to.
    with replacing(path) as file:
        file.write(json.dumps(value, indent=2) + "\n")
