"""The rows of a prompts or configs file, alike whether it is a sheet or YAML."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

from moot.errors import InputError, Problem, suggest
from moot.files.document import Document
from moot.files.json import to_json
from moot.files.sheets import Row, bare, read_sheet
from moot.files.yaml import Place

Columns = Mapping[str, tuple[str, ...]]
"""Each heading, with the other names that it goes by."""

log = logging.getLogger("moot")


@dataclass(frozen=True)
class Entry:
    values: dict[str, str]
    problem: Callable[[str, str], Problem]
    """Given a heading and a message, places the message at this row's cell."""

    def __getitem__(self, heading: str) -> str:
        return self.values.get(heading, "")

    def error(self, heading: str, message: str) -> InputError:
        return InputError(self.problem(heading, message))


def is_document(name: str | Path) -> bool:
    return Path(name).suffix.lower() in (".yaml", ".yml", ".json")


def read_entries(name: str | Path, columns: Columns, kind: str) -> list[Entry]:
    """`kind` is what the file lists, and the key that a YAML file may put them under."""
    names = {bare(n): heading for heading, others in columns.items() for n in (heading, *others)}
    if is_document(name):
        entries = list(_from_document(Document.read(Path(name).expanduser()), names, kind))
    else:
        entries = list(_from_sheet(name, names, kind))
    if not entries:
        raise InputError(Problem(f"lists no {kind}. Add one.", str(name)))
    return entries


def section(document: Document, *keys: str) -> tuple[Any, Place]:
    """The whole document, or what is under one of the keys, so that one file can hold all three."""
    value = document.parsed.value
    for key in value if isinstance(value, dict) else ():
        if bare(key) in keys:
            return value[key], (key,)
    return value, ()


def as_text(document: Document, value: Any, place: Place) -> str:
    """A YAML value as it would be typed in a cell."""
    return document.parsed.typed.get(place) or _typed(value).strip()


def distinct(labels: Iterable[str]) -> list[str]:
    """The labels, with a number on each that came before."""
    seen: Counter[str] = Counter()

    def fresh(label: str) -> str:
        seen[label] += 1
        return label if seen[label] == 1 else fresh(f"{label} #{seen[label]}")

    return list(map(fresh, labels))


def _typed(value: Any) -> str:
    if isinstance(value, str) or value is None:
        return value or ""
    inner = value[0] if isinstance(value, list) and len(value) == 1 else value
    if isinstance(inner, dict) and inner and all(item is None for item in inner.values()):
        fields = f"{{{', '.join(inner)}}}"  # YAML reads {title, description} as keys with no values
        return fields if inner is value else f"[{fields}]"
    return to_json(value)


def _from_sheet(name: str | Path, names: dict[str, str], kind: str) -> Iterator[Entry]:
    sheet = read_sheet(name, names)
    header, headings = sheet.header, list(dict.fromkeys(names.values()))
    present = {names[bare(cell)] for cell in header.cells if bare(cell) in names}
    if not present:
        message = f"has no header for {kind}. Its columns can be: {', '.join(headings)}."
        raise InputError(Problem(message, sheet.file, header.line))
    missing = {bare(heading): heading for heading in headings if heading not in present}
    columns: dict[str, int] = {}
    for n, cell in enumerate(header.cells):
        if (heading := names.get(bare(cell))) in columns:
            raise InputError(sheet.problem(header, n, f"is a second '{heading}'. Keep one."))
        if heading:
            columns[heading] = n
        elif close := get_close_matches(bare(cell), missing, n=1, cutoff=0.8):
            message = f"is not a known heading. Did you mean '{missing[close[0]]}'?"
            raise InputError(sheet.problem(header, n, message))
        elif any(row[n] for row in sheet.rows):
            log.info("%s", sheet.problem(header, n, "is not a known heading, and is left out."))

    def problem(row: Row, heading: str, message: str) -> Problem:
        if heading in columns:
            return sheet.problem(row, columns[heading], message)
        return Problem(f"row {row.number}: '{heading}' {message}", sheet.file, row.line)

    for row in sheet.rows:
        values = {heading: sheet.text(row, n) for heading, n in columns.items()}
        # A column of unticked boxes is saved as FALSE all the way down.
        if any(value.casefold() not in ("", "false") for value in values.values()):
            yield Entry(values, partial(problem, row))


def _from_document(document: Document, names: dict[str, str], kind: str) -> Iterator[Entry]:
    items, start = section(document, kind)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError(document.problem(start, f"must be a list of {kind}, each a map."))

    def problem(places: dict[str, Place], item: Place, heading: str, message: str) -> Problem:
        return document.problem(places.get(heading, item), f"'{heading}' {message}")

    for n, item in enumerate(items):
        places: dict[str, Place] = {}
        values: dict[str, str] = {}
        for key, value in item.items():
            place = (*start, n, key)
            if (heading := names.get(bare(key))) is None:
                known = (name.lower().replace(" ", "_") for name in names.values())
                message = f"unknown key '{key}'. {suggest(key, known)}"
                raise InputError(document.problem(place, message))
            if heading in places:
                raise InputError(document.problem(place, f"is a second '{heading}'. Keep one."))
            places[heading], values[heading] = place, as_text(document, value, place)
        yield Entry(values, partial(problem, places, (*start, n)))
