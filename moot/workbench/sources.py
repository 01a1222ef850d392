"""Files and folders of recorded episodes, read one episode at a time."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, PlainSerializer

from moot.errors import InputError, Problem
from moot.files.document import json_value
from moot.files.text import read_lines, read_text, shown
from moot.records.episode import Episode
from moot.rules.values import read_exact
from moot.store.database import FILE, Store
from moot.store.run import Run
from moot.tools.definitions import read_tools
from moot.traces.audit import AuditLines, is_audit_line
from moot.traces.messages import is_message
from moot.traces.trace import Trace, from_episode, read_trace, split

MAX_BYTES = 200_000_000
"""Of a JSON file, or of one line of a JSON Lines file."""

_LINES = (".jsonl", ".ndjson")
_TRACES = re.compile(r"[^.].*\.(json|(jsonl|ndjson)([.-]\d.*)?)", re.IGNORECASE | re.DOTALL)
"""Their names in a folder. A log that has been rotated ends in a number or a date."""

Source = Run | str | Path
Unreadable = Annotated[
    Problem,
    PlainSerializer(lambda p: {"source": p.file, "line": p.line, "message": p.message}),
    BeforeValidator(lambda p: p | {"file": p.get("source")} if isinstance(p, dict) else p),
]
"""A trace that could not be read. In JSON, its file is called `source`."""


class _Logged(NamedTuple):
    """A line of an audit log. Its conversation is whole only when every file has been read."""

    text: str
    source: str
    line: int

    def add_to(self, audit: AuditLines) -> Iterator[Problem]:
        try:
            audit.add(read_exact(self.text), self.source)
        except ValueError as error:
            yield Problem(f"{error}.", self.source, self.line)


def read_traces(sources: Iterable[Source]) -> Iterator[Trace | Problem]:
    """A file or a record that cannot be read comes as a problem, and the rest go on."""
    paths = list(dict.fromkeys(s.folder if isinstance(s, Run) else s for s in sources))
    projects = [path for path in paths if isinstance(path, str) and path.startswith("langsmith:")]
    named = (Path(path).expanduser() for path in paths if path not in projects)
    places = list({os.path.realpath(place): place for place in named}.values())
    if missing := [
        Problem("there is no such file or folder.", shown(p)) for p in places if not p.exists()
    ]:
        raise InputError(*missing)
    audit = AuditLines()
    files = (_place(place, audit) for place in places)
    return chain(*files, audit.traces(), *map(_project, projects))


def _project(source: str) -> Iterator[Trace | Problem]:
    from moot.langsmith.projects import read_project

    return read_project(source)


def _place(place: Path, audit: AuditLines) -> Iterator[Trace | Problem]:
    empty = True
    for path in _files(place) if place.is_dir() else [place]:
        try:
            for found in _run(path) if path.name == FILE else _file(path):
                empty = False
                if isinstance(found, _Logged):
                    yield from found.add_to(audit)
                else:
                    yield found
        except InputError as error:
            empty = False
            yield from error.problems
    if empty:
        yield Problem("holds no traces.", shown(place))


def _files(folder: Path) -> Iterator[Path]:
    """A saved run's folder counts once, whatever has been exported into it."""
    unreadable: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=unreadable.append):
        folders[:] = sorted(name for name in folders if not name.startswith(".") or name == ".moot")
        for name in [FILE] if FILE in names else sorted(names):
            if name == FILE or _TRACES.fullmatch(name):
                yield Path(parent, name)
    yield from (Path(error.filename) for error in unreadable)


def _run(path: Path) -> Iterator[Trace | Problem]:
    with Store(path) as store:
        specs, tools = None, {}
        for episode in store.results(Episode):
            if (listed := episode.saved_setup.tools) != specs:
                specs, tools = listed, read_tools(listed)
            yield from_episode(episode, shown(path.parent), tools)
        if left := store.unfinished():
            yield Problem(f"has {left} episodes that did not finish.", shown(path.parent))


def _file(path: Path) -> Iterator[Trace | Problem | _Logged]:
    source = shown(path)
    if path.suffix.lower() not in _LINES:
        text = read_text(path, MAX_BYTES)
        try:
            value = json_value(text, source)
        except InputError:
            if not _is_json(text.lstrip().partition("\n")[0]):
                raise
        else:
            if not is_audit_line(value):
                yield from _records(value, source, None)
                return
    yield from _json_lines(path, source)


def _json_lines(path: Path, source: str) -> Iterator[Trace | Problem | _Logged]:
    """Each line is a record, or else each is a message and the file is one conversation."""
    lines = ((n, line) for n, line in enumerate(read_lines(path, MAX_BYTES), 1) if line.strip())
    empty = True
    for n, line in lines:
        try:
            value = json_value(line.rstrip(), source, n)
        except InputError as error:
            yield from error.problems
        else:
            if is_audit_line(value):
                yield _Logged(line, source, n)
            elif empty and is_message(value):
                rest = (json_value(line.rstrip(), source, n) for n, line in lines)
                yield from _records(list(chain([value], rest)), source, None)
            else:
                yield from _records(value, source, n)
        empty = False
    if empty:
        yield Problem("is empty.", source)


def _records(value: Any, source: str, line: int | None) -> Iterator[Trace | Problem]:
    for place, record in split(value):
        name = ", ".join(filter(None, [f"line {line}" if line else "", place]))
        try:
            yield read_trace(record, source, name)
        except ValueError as error:
            yield Problem(f"{place} {error}.".lstrip(), source, line)
    if isinstance(value, dict) and "episodes" in value and (left := value.get("unfinished")):
        yield Problem(f"has {left} episodes that did not finish.", source, line)


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
