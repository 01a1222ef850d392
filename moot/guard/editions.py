"""A constitution's file while it is edited. An edit is taken up only once it has been tested."""

import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from moot.concurrency import at_once
from moot.errors import InputError, Problem
from moot.files.text import shown
from moot.guard.log import log
from moot.guard.schemas import Schemas
from moot.rules import loading
from moot.rules.constitution import Constitution, Example, Regulation
from moot.rules.examples import Complaint, try_example
from moot.rules.review import Judge
from moot.tools.tool import InvalidCall

SETTLING_SECONDS = 0.1
"""The first half of a file may be a sound constitution, so a file must lie still for this long."""

Stamp = tuple[int, ...] | None


class Editions:
    """`current` is the latest edition that was accepted."""

    def __init__(self, current: Constitution) -> None:
        self.current = current
        self.reloads = False

    @property
    def edited(self) -> bool:
        return False

    def fixed(self) -> "Editions":
        return Editions(self.current)

    def take_up_edits(self, schemas: Schemas, judge: Judge | None) -> None:
        """A file that is not reloaded has none."""

    def look_again(self) -> None:
        """The tools have changed, so an edit that did not fit them may fit now."""


class _Reloading(Editions):
    def __init__(self, name: str | Path, role: str) -> None:
        self._path, self._role = loading.locate(name).absolute(), role
        self._locks: dict[int, threading.Lock] = {}
        """By process, since a fork may copy a lock that another thread holds."""
        self._refused = False
        super().__init__(_open(name, disk := _WatchedDisk(self._path)))
        self.reloads, self._stamps = True, disk.stamps

    @property
    def edited(self) -> bool:
        return _stamps_of(self._stamps) != self._stamps

    def take_up_edits(self, schemas: Schemas, judge: Judge | None) -> None:
        """Other reviews wait here, so that none is made under the old rules after an edit."""
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if not self.edited:
                return
            disk, new = _WatchedDisk(self._path), None
            started = time.monotonic()
            try:
                new = _open(self._path, disk)
                problems = self._faults(new, schemas, judge)
            except InputError as error:
                problems = list(error.problems)
            except Exception as error:  # whatever an edit does, the old rules go on
                problems = [Problem(f"it could not be tested: {error!r:.300}", shown(self._path))]
            time.sleep(max(0, started + SETTLING_SECONDS - time.monotonic()))
            if _stamps_of(disk.stamps) != disk.stamps:
                return  # it is still being written, and the next review looks again
            self._refused = bool(problems)
            if new is None or problems:
                self._say("was not taken up. It stays as it was", InputError(*problems))
            elif new.hash != self.current.hash:
                old, self.current = self.current, new
                self._say("was taken up", _what_changed(old, new, judged=judge is not None))
            self._stamps = disk.stamps

    def look_again(self) -> None:
        if self._refused:
            self._stamps = {self._path: ()}

    def _faults(self, new: Constitution, schemas: Schemas, judge: Judge | None) -> list[Problem]:
        if self.current.regulations and not new.regulations:
            return [
                Problem("it has no regulations, as if it had been cut short.", shown(self._path))
            ]
        problems = schemas.unknown_in(new)
        for regulation in new.regulations:
            is_new = regulation != self.current.by_id.get(regulation.id)
            if not regulation.check and not (judge and is_new):
                continue
            for n, example in enumerate(regulation.examples):
                if complaint := _try(regulation, example, schemas, judge):
                    message = complaint.about(regulation, n)
                    problems.append(new.problem(regulation, message, "examples", n))
        return problems

    def _say(self, outcome: str, details: object) -> None:
        about = self._role, shown(self._path), outcome, self.current.hash, details
        log.warning("An edit to the %s %s %s (%s).\n%s", *about)


def open_editions(name: str | Path, role: str, *, reload: bool) -> Editions:
    """Raises InputError."""
    return _Reloading(name, role) if reload else Editions(_open(name, loading.Disk()))


def _open(name: str | Path, disk: loading.Disk) -> Constitution:
    """Only JSON may be TrustAgent's format, whose reader brings all of the domains with it."""
    if Path(name).suffix.lower() != ".json":
        return loading.load(name, disk)
    from moot.formats.trustagent import load_regulations

    return load_regulations(loading.locate(name), None) or loading.load(name, disk)


class _WatchedDisk(loading.Disk):
    """Notes each file before it is read, under the name that it was given: a deployment often
    moves a link, and leaves the old file as it is."""

    def __init__(self, first: Path) -> None:
        self.stamps = _stamps_of([first])

    def resolve(self, path: Path) -> Path:
        self.stamps.setdefault(path.absolute(), _stamp_of(path))
        return super().resolve(path)


def _stamps_of(paths: Iterable[Path]) -> dict[Path, Stamp]:
    return {path: _stamp_of(path) for path in paths}


def _stamp_of(path: Path) -> Stamp:
    try:
        found = path.stat()
    except (OSError, ValueError):
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _try(
    regulation: Regulation, example: Example, schemas: Schemas, judge: Judge | None
) -> Complaint | None:
    """An example may leave out arguments that its regulation does not read, and so fit no tool."""
    with suppress(InvalidCall):
        return at_once(try_example(regulation, example, schemas.by_name, judge))
    return at_once(try_example(regulation, example, {}, judge))


def _shared_totals(constitution: Constitution) -> dict[str, str]:
    return {r.id: r.limit.per for r in constitution.regulations if r.limit and r.limit.shared}


def _what_changed(old: Constitution, new: Constitution, *, judged: bool) -> str:
    before, after = ({r["id"]: r for r in each.content["regulations"]} for each in (old, new))
    added = [name for name in after if name not in before]
    totals = _shared_totals(old)
    lists = {
        "Added": added,
        "Removed": [name for name in before if name not in after],
        "Changed": [name for name in after if before.get(name, after[name]) != after[name]],
        "These shared totals start from nothing": [
            name for name, per in _shared_totals(new).items() if totals.get(name) != per
        ],
        "With no judge, these go unchecked": [
            r.id for r in new.regulations if not (r.check or judged)
        ],
    }
    told = [f"{heading}: {', '.join(names)}." for heading, names in lists.items() if names]
    if old.vocabulary != new.vocabulary:
        told.append("Its context, definitions, facts or words for yes changed.")
    return " ".join(told) or "No regulation changed."
