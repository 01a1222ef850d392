"""The JSON values in a file: one, one to a line, or several in a row; plain, gzipped or zipped."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import StringIO
from itertools import chain, islice
from pathlib import Path
from typing import Any

from moot.errors import InputError, Problem
from moot.files.archives import GZIP, ZIP, members, open_gzipped
from moot.files.document import json_value
from moot.files.text import as_text, read_lines, read_text, shown
from moot.traces import audit
from moot.traces.event_json import read_event
from moot.traces.reader import Record
from moot.traces.unknown import describe_bytes, describe_text

MAX_BYTES = 200_000_000
"""Of a JSON file, of a file in an archive, or of one line of a JSON Lines file."""

_SMALL = 1_000_000
"""A file of up to this size is read whole."""
_LINES = re.compile(r"\.(jsonl|ndjson)(\.gz)?$", re.IGNORECASE)
_FIRST_LINES = 20
_START = 512
"""This many bytes show what kind of file it is."""
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_JSON_START = re.compile(rb'(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*(\[\s*)*\{\s*"')
_DOCUMENTS = (".xlsx", ".docx", ".pptx", ".whl", ".ipynb")


def records_in(path: Path) -> Iterator[Record | Problem]:
    """A line that is not JSON is a problem. Raises InputError if the rest cannot be read."""
    source, start = shown(path), _start(path)
    if start.startswith(ZIP) and path.suffix.lower() not in _DOCUMENTS:
        yield from _archive(path, source)
        return
    if kind := describe_bytes(start):
        raise InputError(Problem(kind, source))
    gzipped = start.startswith(GZIP)
    if gzipped or (start and path.stat().st_size > _SMALL):
        lines = read_lines(path, MAX_BYTES, *([open_gzipped] if gzipped else []))
        if first := _start_of_json_lines(lines, source):
            yield from _json_lines(chain(first, lines), source)
            return
    if gzipped:
        with open_gzipped(path) as file:
            data = b"".join(islice(iter(lambda: file.read(_SMALL), b""), MAX_BYTES // _SMALL + 1))
        yield from _in_bytes(data, path)
    else:
        yield from _in_text(read_text(path, MAX_BYTES), source)


def may_hold_traces(path: Path) -> bool:
    """Whether it starts as JSON or an archive does."""
    return _is_json_or_packed(_start(path)) and path.suffix.lower() not in _DOCUMENTS


def _is_json_or_packed(data: bytes) -> bool:
    """Without its zero bytes, the start of UTF-16 or UTF-32 is that of UTF-8."""
    return data.startswith((GZIP, ZIP)) or bool(
        _JSON_START.match(data[:_START].replace(b"\0", b""))
    )


def _start(path: Path) -> bytes:
    """Nothing, for a pipe, which can be read only once."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb", buffering=0) as file:
            return file.read(_START)
    except OSError:
        return b""  # the attempt to read it all will say why


def _archive(path: Path, source: str) -> Iterator[Record | Problem]:
    for name, data in members(path, MAX_BYTES):
        if name.startswith("__MACOSX/"):
            continue
        named = name.lower().endswith((".json", ".jsonl", ".ndjson"))
        if named or _is_json_or_packed(data):
            try:
                yield from _in_bytes(data, Path(f"{source}!{name}"))
            except InputError as error:
                yield from error.problems


def _in_bytes(data: bytes, path: Path) -> Iterator[Record | Problem]:
    if data.startswith((GZIP, ZIP)):
        raise InputError(Problem("is an archive inside another. Unpack it first.", shown(path)))
    if kind := describe_bytes(data):
        raise InputError(Problem(kind, shown(path)))
    return _in_text(as_text(data, path, MAX_BYTES), shown(path))


def _in_text(text: str, source: str) -> Iterator[Record | Problem]:
    if not text or text.isspace():
        raise InputError(Problem("is empty.", source))
    try:
        value = _value_in(text, source)
    except InputError as error:
        if _are_json_lines(islice(filter(str.strip, StringIO(text)), _FIRST_LINES)):
            yield from _json_lines(StringIO(text), source)
        elif kind := describe_text(text):
            raise InputError(Problem(kind, source)) from None
        else:
            yield from _in_a_row(text, source, error)
    else:
        one_line = _LINES.search(source) and "\n" not in text.strip()
        line = text.count("\n", 0, len(text) - len(text.lstrip())) + 1 if one_line else None
        yield Record(value, source, line, text=text)


def _value_in(text: str, source: str, line: int = 1) -> Any:
    """An audit log holds what was reviewed, such as a number that is too large for plain JSON."""
    try:
        return json_value(text, source, line)
    except InputError:
        if text.startswith(audit.START):
            with suppress(ValueError):
                return read_event(text)
        raise


def _start_of_json_lines(lines: Iterator[str], source: str) -> list[str]:
    """The first lines, if they show that the file can be read a line at a time."""
    first: list[str] = []
    try:
        for line in islice(lines, _FIRST_LINES):
            first.append(line)
            if len(first) > 1 and line.strip() and _are_json_lines(filter(str.strip, first)):
                return first
    except InputError:
        if _LINES.search(source):
            raise
    return []


def _are_json_lines(lines: Iterable[str]) -> bool:
    """The first may have been cut, as when a log is rotated."""
    for n, line in enumerate(lines):
        if n == 0 and line.strip() in ("[", "{"):
            return False
        if line.startswith(audit.START):
            return True
        if line.startswith(("{", "[")) or n == 0:
            try:
                if isinstance(json.loads(line), dict | list):
                    return True
            except (ValueError, RecursionError):
                continue
    return False


def _json_lines(lines: Iterable[str], source: str) -> Iterator[Record | Problem]:
    for n, line in enumerate(lines, 1):
        if text := line.rstrip():
            try:
                yield Record(_value_in(text, source, n), source, n, text=text)
            except InputError as error:
                yield from _joined(text, source, n, error) or error.problems


def _joined(text: str, source: str, line: int, as_one: InputError) -> list[Record]:
    """The records on one line, where a file with no final line break was joined to the next."""
    with suppress(InputError):
        records = list(_in_a_row(text, source, as_one, line))
        if all(isinstance(record.value, dict | list) for record in records):
            return records
    return []


def _in_a_row(text: str, source: str, as_one: InputError, line: int = 1) -> Iterator[Record]:
    """Values of many lines each, as OpenTelemetry's console exporter prints them."""
    decoder, start, end = json.JSONDecoder(), 0, 0
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            end = decoder.raw_decode(text, start)[1]
        except (ValueError, RecursionError):
            if not end:
                raise as_one from None
            end = len(text)  # so that reading the rest says what is wrong with it
        yield Record(_value_in(text[start:end], source, line), source, line, text=text[start:end])
