"""A run's folder: one SQLite file with its results, and the journals of unfinished jobs."""

import asyncio
import json
import logging
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock, Timeout

from moot.errors import InputError, Problem, RunStopped
from moot.files.text import shown
from moot.records.result import Result
from moot.records.setting import SEPARATOR, outdates

R = TypeVar("R", bound=Result)

FILE = "run.sqlite"
FORMAT = 1

_POLL_SECONDS = 0.1

log = logging.getLogger("moot")

# A slot is a place in the run, such as one case under one setting. It points at the key that it
# was last asked for, so an edit never shows the result from before it, and loses nothing either.
_SCHEMA = f"""
BEGIN;
CREATE TABLE slots (slot TEXT PRIMARY KEY, key TEXT, plan TEXT, position INT, marks TEXT);
CREATE INDEX in_order ON slots (position);
CREATE TABLE results (key TEXT PRIMARY KEY, kind TEXT, failed INT, tokens INT, body TEXT);
CREATE TABLE setups (hash TEXT PRIMARY KEY, body TEXT);
CREATE TABLE journal (job TEXT, name TEXT, body TEXT, PRIMARY KEY (job, name));
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_IN_PLAN = "(:plan IS NULL OR plan = :plan)"


class Store:
    """Use it in a `with`. A writer holds the folder's lock; readers need none."""

    def __init__(self, folder: Path, *, write: bool = False) -> None:
        self.folder = folder.parent if folder.name == FILE else folder
        self._write = write
        self._lock = FileLock(self.folder / "lock", thread_local=False) if write else None
        self._kept: set[str] = set()
        self._setup = lru_cache(maxsize=1024)(self._read_setup)

    def __enter__(self) -> Self:
        path = self.folder / FILE
        if not self._write and not path.is_file():
            raise InputError(Problem(f"is not a saved run: it has no {FILE}.", shown(self.folder)))
        with self._opening(), ExitStack() as stack:
            if self._lock:
                self.folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(self._lock)
            self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            stack.callback(self._db.close)
            self._prepare()
            self._stack = stack.pop_all()
        return self

    async def __aenter__(self) -> Self:
        """A writer waits for the lock without holding up the loop, where its holder may be."""
        assert self._lock is not None
        for tries in count():
            with self._opening(), suppress(Timeout):
                self.folder.mkdir(parents=True, exist_ok=True)
                with self._lock.acquire(blocking=False):
                    return self.__enter__()
            if not tries:
                log.info("Another run is writing to %s. Waiting for it.", shown(self.folder))
            await asyncio.sleep(_POLL_SECONDS)
        raise AssertionError

    async def __aexit__(self, *_: object) -> None:
        self.__exit__()

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def enlist(self, plan: str, slots: Iterable[tuple[str, str, dict[str, Any]]]) -> None:
        """Point each slot at a key. Its marks are laid over the result when that is read."""
        with self._writing() as db:
            (start,) = db.execute("SELECT coalesce(max(position), 0) + 1 FROM slots").fetchone()
            for n, (slot, key, marks) in enumerate(slots, start):
                title = slot.partition(SEPARATOR)[0]
                query = "SELECT slot, key FROM slots WHERE slot = ? OR slot > ? AND slot < ?"
                titled = db.execute(query, (title, title + SEPARATOR, title + " ")).fetchall()
                for other, its_key in titled:
                    if outdates(slot, other) or (key and key == its_key):
                        db.execute("DELETE FROM slots WHERE slot = ?", (other,))
                row = (slot, key, plan, n, json.dumps(marks))
                db.execute("INSERT OR REPLACE INTO slots VALUES (?, ?, ?, ?, ?)", row)

    def vacate(self, prefix: str) -> None:
        """Drop the slots whose names start so. Their results are kept."""
        with self._writing() as db:
            db.execute("DELETE FROM slots WHERE substr(slot, 1, ?) = ?", (len(prefix), prefix))

    def save(self, result: Result) -> None:
        """The result replaces its journal, in one transaction."""
        row = (result.key, result.stored_as, result.error is not None, result.tokens)
        with self._writing() as db:
            if result.setup_hash not in self._kept:
                setup = (result.setup_hash, json.dumps(result.setup))
                db.execute("INSERT OR IGNORE INTO setups VALUES (?, ?)", setup)
            body = result.model_dump_json()
            db.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?)", (*row, body))
            if not result.keeps_journal:
                db.execute("DELETE FROM journal WHERE job = ?", (result.key,))
        self._kept.add(result.setup_hash)

    def journal(self, key: str) -> "JobJournal":
        return JobJournal(self, key)

    def done(self, key: str) -> bool:
        """Whether the job has a result that is not an error."""
        return any(self._rows("SELECT 1 FROM results WHERE key = ? AND NOT failed", (key,)))

    def get(self, key: str, kind: type[R]) -> R:
        ((body,),) = self._rows("SELECT body FROM results WHERE key = ?", (key,))
        return self._load(kind, body, "{}")

    def results(self, kind: type[R], plan: str | None = None) -> Iterator[R]:
        """The current result of each slot, in order, one at a time."""
        query = "SELECT body, marks FROM slots CROSS JOIN results USING (key) WHERE kind = :kind"
        query += f" AND {_IN_PLAN} ORDER BY position"
        for body, marks in self._rows(query, {"kind": kind.stored_as, "plan": plan}):
            yield self._load(kind, body, marks)

    def holds(self, kind: type[Result]) -> bool:
        return any(self._rows("SELECT 1 FROM results WHERE kind = ? LIMIT 1", (kind.stored_as,)))

    def listing(self, plan: str) -> bytes:
        """The plan's slots as they are now: a line each, to keep a million of them small."""
        lines = BytesIO()
        query = "SELECT key, marks FROM slots WHERE plan = ? ORDER BY position"
        lines.writelines(f"{key} {marks}\n".encode() for key, marks in self._rows(query, (plan,)))
        return lines.getvalue()

    def listed(self, kind: type[R], listing: bytes) -> Iterator[R]:
        """The results of a listing, wherever its slots have been pointed since."""
        query = "SELECT body FROM results WHERE key = ? AND kind = ?"
        for line in BytesIO(listing):
            key, marks = line.decode().rstrip().split(" ", 1)
            for (body,) in self._rows(query, (key, kind.stored_as)):
                yield self._load(kind, body, marks)

    def unfinished(self, plan: str | None = None) -> int:
        query = "SELECT count(*) FROM slots LEFT JOIN results USING (key) WHERE body IS NULL"
        return int(next(self._rows(f"{query} AND {_IN_PLAN}", {"plan": plan}))[0])

    def resumable(self, plan: str) -> bool:
        """Whether a job is unfinished, or failed after doing something that it must not redo."""
        query = "SELECT 1 FROM slots JOIN results USING (key) JOIN journal ON job = key"
        return bool(self.unfinished(plan)) or any(
            self._rows(f"{query} WHERE failed AND plan = ?", (plan,))
        )

    def entries(self, prefix: str) -> list[tuple[str, Any]]:
        """Each journal entry whose name starts so, with its job's key."""
        query = "SELECT job, body FROM journal WHERE substr(name, 1, ?) = ?"
        return [(job, json.loads(body)) for job, body in self._rows(query, (len(prefix), prefix))]

    def tokens(self, plan: str) -> int:
        query = "SELECT total(tokens) FROM slots JOIN results USING (key) WHERE plan = ?"
        return int(next(self._rows(query, (plan,)))[0])

    def _load(self, kind: type[R], body: str, marks: str) -> R:
        result = kind.model_validate_json(body)
        result.setup = self._setup(result.setup_hash)
        return result if marks == "{}" else result.model_copy(update=json.loads(marks))

    def _read_setup(self, name: str) -> Any:
        return json.loads(next(self._rows("SELECT body FROM setups WHERE hash = ?", (name,)))[0])

    def _rows(self, query: str, values: Any) -> Iterator[tuple[Any, ...]]:
        try:
            for row in self._db.execute(query, values):  # noqa: UP028 (that would close the cursor)
                yield row
        except sqlite3.Error as error:
            raise InputError(Problem(f"is damaged: {error}.", shown(self.folder / FILE))) from None

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._db:
                self._db.execute("BEGIN")
                yield self._db
        except sqlite3.Error as error:
            raise RunStopped(f"{shown(self.folder)} could not be written: {error}") from None

    @contextmanager
    def _opening(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            message = f"cannot be used for a run: {error}. Choose another folder."
            raise InputError(Problem(message, shown(self.folder))) from None

    def _prepare(self) -> None:
        (found,) = self._db.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            message = f"was saved in format {found}, by a newer moot. Upgrade to open it."
            raise InputError(Problem(message, shown(self.folder)))
        if self._write:
            # A commit survives the death of the process. A power cut can lose the last few,
            # and leaves the file sound.
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
            if not found:
                self._db.executescript(_SCHEMA)
        elif not found:
            raise InputError(Problem("holds no run yet.", shown(self.folder)))


class JobJournal:
    def __init__(self, store: Store, key: str) -> None:
        self._store, self._key = store, key
        self._entries = dict(store._rows("SELECT name, body FROM journal WHERE job = ?", (key,)))

    def get(self, name: str, /) -> Any:
        return json.loads(self._entries.get(name, "null"))

    def __setitem__(self, name: str, entry: Any, /) -> None:
        self._entries[name] = body = json.dumps(entry, default=str)
        with self._store._writing() as db:
            db.execute("INSERT OR REPLACE INTO journal VALUES (?, ?, ?)", (self._key, name, body))
