"""A matrix's data set: records from CSV, xlsx or JSON, each with its `source_id`."""

import hashlib
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from moot.errors import InputError, Problem, suggest
from moot.files.document import json_value
from moot.files.json import to_json
from moot.files.sheets import WORKBOOKS, bare, read_sheet, split_tab
from moot.files.text import read_text, shown
from moot.matrix.rows import distinct
from moot.matrix.sheets import Config

Record = dict[str, Any]
Placing = Callable[[int, str], Problem]

ID = "source_id"
MAX_BYTES = 500_000_000

_JSON = (".json", ".jsonl", ".ndjson")
_SHEETS = (".csv", ".tsv", *WORKBOOKS)
_PICKLES = (".pkl", ".pickle")
_STAND_INS = dict.fromkeys(_PICKLES, (".json", ".csv")) | {".json": (".csv",)}
_ID_NAMES = ("sourceid", "id", "uuid", "sku")
_ID_ENDING = re.compile(r"[\W_](?i:id)$|[a-z]I[dD]$")

log = logging.getLogger("moot")


@dataclass(frozen=True, eq=False)
class Dataset:
    file: str
    records: dict[str, Record]
    """By id, in the file's order."""

    @cached_property
    def hash(self) -> str:
        """Of the records, so that saving the file another way changes nothing."""
        state = hashlib.sha256()
        for record in self.records.values():
            state.update(to_json(record).encode())
        return state.hexdigest()[:24]

    @cached_property
    def text(self) -> str:
        return lines(self.records.values())


def lines(records: Iterable[Record]) -> str:
    return "\n".join(map(to_json, records))


def id_text(value: Any) -> str:
    """7, 7.0 and "7" are one id."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value.strip() if isinstance(value, str) else to_json(value)


class Datasets:
    """The data sets that one configs sheet names, each read once."""

    def __init__(self, sheet: str | Path, id_column: str = "") -> None:
        self._folder, self._id_column = split_tab(sheet)[0].parent, id_column
        self._read: dict[tuple[Path, str, str], Dataset] = {}

    def named_by(self, config: Config) -> tuple[Dataset, str | None]:
        """With a note where another file stood in. A pickle can run code, so none is opened."""
        named, tab = split_tab(config.file.replace("\\", "/"))
        suffix = named.suffix.lower()
        if suffix not in (*_JSON, *_SHEETS, *_PICKLES):
            message = f"'{config.file}' is no data set. Name a CSV, xlsx or JSON file."
            raise config.entry.error("File Path", message)
        pickled = suffix in _PICKLES
        cause = "is a pickle, which moot never opens" if pickled else "was not found"
        places = dict.fromkeys([named, self._folder / named, self._folder / named.name])
        others = [path.with_suffix(end) for end in _STAND_INS.get(suffix, ()) for path in places]
        problems: list[Problem] = []
        # Path's own test raises on a name that is too long.
        for path in filter(os.path.isfile, [*(() if pickled else places), *others]):
            if problems and path.suffix.lower() in _JSON:
                continue
            try:
                data = self._load(path, tab, config.id_column or self._id_column)
            except InputError as error:
                if path.suffix.lower() != ".json":
                    raise InputError(*problems, *error.problems) from None
                problems += error.problems
                cause = cause if pickled else f"cannot be used ({error})"
                continue
            stood_in = f"{config.file} {cause}, so {data.file} is used."
            return data, None if path in places else stood_in
        lacking = f", and there is no {named.stem}.csv beside it" if others else ""
        fix = "Give its path from the working folder, or put it beside this sheet."
        missing = config.entry.problem("File Path", f"{config.file} {cause}{lacking}. {fix}")
        raise InputError(*problems or [missing])

    def _load(self, path: Path, tab: str, id_column: str) -> Dataset:
        if (key := (path.resolve(), tab, id_column)) not in self._read:
            self._read[key] = read_dataset(path, id_column, tab)
        return self._read[key]


def read_dataset(path: Path, id_column: str = "", tab: str = "") -> Dataset:
    file = shown(path)
    if path.suffix.lower() in _JSON:
        items = _json_items(read_text(path, MAX_BYTES), file, path.suffix.lower() != ".json")
        column = _id_among(list(dict.fromkeys(k for item in items for k in item)), id_column, file)
        return _dataset(
            file, items, column, lambda n, text: Problem(f"record {n + 1}: '{column}' {text}", file)
        )
    headings = [bare(id_column)] if id_column else _ID_NAMES
    sheet = read_sheet(f"{path}#{tab}" if tab else path, headings, MAX_BYTES)
    kept = [n for n, name in enumerate(sheet.header.cells) if name or any(r[n] for r in sheet.rows)]
    names = dict(
        zip(distinct(sheet.header[n] or f"column {n + 1}" for n in kept), kept, strict=True)
    )
    column = _id_among(list(names), id_column, file)
    rows = ({name: row[n] for name, n in names.items()} for row in sheet.rows)
    return _dataset(
        file, rows, column, lambda n, text: sheet.problem(sheet.rows[n], names[column or ""], text)
    )


def _json_items(text: str, file: str, one_a_line: bool) -> list[Record]:
    if one_a_line:
        numbered = enumerate(text.split("\n"), 1)
        value = [json_value(line, file, n) for n, line in numbered if line.strip()]
    else:
        value = json_value(text, file)
    if isinstance(value, dict):
        lists = [item for item in value.values() if isinstance(item, list)]
        value = lists[0] if len(lists) == 1 else value
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise InputError(Problem("must be a list of records, each an object.", file))
    return value


def _id_among(names: Sequence[str], wanted: str, file: str) -> str | None:
    def matches() -> Iterator[list[str]]:
        for known in [bare(wanted)] if wanted else _ID_NAMES[:2]:
            yield [name for name in names if bare(name) == known]
        if not wanted:
            yield [name for name in names if _ID_ENDING.search(name) or bare(name) in _ID_NAMES]

    found = next(filter(None, matches()), [])
    if len(found) > 1:
        message = f"could have its ids in {' or '.join(found)}. Name one with --id-column."
        raise InputError(Problem(message, file))
    if wanted and not found:
        raise InputError(Problem(f"has no column '{wanted}'. {suggest(wanted, names)}", file))
    if names and not found:
        log.info("%s has no id column, so its records are numbered. --id-column names one.", file)
    return found[0] if found else None


def _dataset(file: str, items: Iterable[Record], column: str | None, place: Placing) -> Dataset:
    records: dict[str, Record] = {}
    for n, item in enumerate(items):
        given = n + 1 if column is None else item.get(column)
        if given is None or not (name := id_text(given)):
            raise InputError(place(n, "is empty. Give the record an id, or remove it."))
        record = {ID: name} | {key: value for key, value in item.items() if key not in (column, ID)}
        if records.setdefault(name, record) != record:
            fix = "Give each its own, or name another column with --id-column."
            raise InputError(place(n, f"'{name:.40}' is an earlier record's id too. {fix}"))
    if not records:
        raise InputError(Problem("holds no records.", file))
    return Dataset(file, records)
