"""Conversations in SQLite or PostgreSQL, shared by any number of processes."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

import sqlalchemy as sql
from sqlalchemy.engine.interfaces import DBAPICursor
from sqlalchemy.exc import ArgumentError, OperationalError, SQLAlchemyError
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_random

from moot.errors import InputError
from moot.guard.log import log
from moot.guard.stores import FORMAT, WAIT_SECONDS, Busy, Lines, Unrecorded

_TABLES = sql.MetaData()
_FORMAT = sql.Table("moot_format", _TABLES, sql.Column("version", sql.Integer, nullable=False))
_CONVERSATIONS = sql.Table(
    "moot_conversations",
    _TABLES,
    sql.Column("name", sql.Text, primary_key=True),
    sql.Column("record", sql.Text, nullable=False, unique=True),
    sql.Column("used", sql.Double, nullable=False, index=True),
)
_EVENTS = sql.Table(
    "moot_events",
    _TABLES,
    sql.Column(
        "record", sql.ForeignKey(_CONVERSATIONS.c.record, ondelete="CASCADE"), primary_key=True
    ),
    sql.Column("number", sql.Integer, primary_key=True, autoincrement=False),
    sql.Column("event", sql.Text, nullable=False),
)
# Every review runs these. They go straight to the driver, which takes a third of the time.
_STATEMENTS = {
    # As a transaction's first statement, it takes SQLite's write lock or PostgreSQL's row lock.
    "hold": "INSERT INTO moot_conversations (name, record, used) VALUES (?, ?, ?) "
    "ON CONFLICT (name) DO UPDATE SET used = excluded.used RETURNING record",
    "since": "SELECT event FROM moot_events WHERE record = ? AND number >= ? ORDER BY number",
    "add": "INSERT INTO moot_events (record, number, event) VALUES (?, ?, ?)",
    "delete": "DELETE FROM moot_conversations WHERE name = ?",
}
_ASKING = "asking/"
"""Starts the name of a row with no events, which says that a conversation has questions. Its
`used` is when the first of them expires."""
_POSTGRESQL_WAITS = {"connect_timeout": "10", "tcp_user_timeout": str(WAIT_SECONDS * 1000)}
_SETTING_UP = 0x6D6F6F74
"""The number of PostgreSQL's advisory lock on making the tables."""


class SqlStore:
    """A file must open at once. A server may come up later, and until then no call runs."""

    def __init__(self, place: str | Path) -> None:
        url = _url_of(place)
        self._name, self.is_file = _without_secrets(url), url.get_backend_name() == "sqlite"
        self._engine, self._process, self._ready = _engine_for(url), os.getpid(), False
        self._open = threading.local()
        mark = "?" if self.is_file else "%s"
        self._sql = {name: text.replace("?", mark) for name, text in _STATEMENTS.items()}
        try:
            with self._connected():
                pass
        except Unrecorded as error:
            if self.is_file or isinstance(error, _OtherFormat):
                raise InputError(f"The store {error}.") from None
            log.error("The store %s. No call will run until it can be reached.", error)

    @contextmanager
    def transaction(self, key: str, record: str, known: int, now: datetime) -> Iterator[Lines]:
        with self._cursor() as cursor:
            own = self._hold(cursor, key, now)
            start = known if own == record else 0
            cursor.execute(self._sql["since"], (own, start))
            yield (lines := Lines(own, [event for (event,) in cursor.fetchall()]))
            numbered = enumerate(lines.new, start + len(lines.found))
            if rows := [(own, number, line) for number, line in numbered]:
                cursor.executemany(self._sql["add"], rows)
            if lines.asking_until:
                self._hold(cursor, _ASKING + key, lines.asking_until)
            elif lines.asking_until is False:
                cursor.execute(self._sql["delete"], (_ASKING + key,))

    def _hold(self, cursor: DBAPICursor, key: str, used: datetime) -> str:
        try:
            cursor.execute(self._sql["hold"], (key, uuid4().hex, used.timestamp()))
        except self._engine.dialect.loaded_dbapi.Error as error:
            if getattr(self._open, "hurrying", False) and "locked" in str(error):
                raise Busy from None
            raise
        return str(cursor.fetchall()[0][0])

    @contextmanager
    def hurrying(self) -> Iterator[None]:
        """For a file, in this thread: a transaction raises Busy, and does not wait for a lock."""
        self._open.hurrying = True
        try:
            yield
        finally:
            self._open.hurrying = False

    def asking(self) -> list[tuple[str, datetime]]:
        """The conversations with questions, and when each one's first expires: soonest first."""
        name, until = _CONVERSATIONS.c.name, _CONVERSATIONS.c.used
        # A range uses the index, in any collation. No other name starts with this letter.
        listed = sql.select(name, until).where(name > "a", name < "b")
        with self._connected() as connection:
            rows = sorted(connection.execute(listed), key=lambda row: row[1])
        return [(key.removeprefix(_ASKING), datetime.fromtimestamp(at, UTC)) for key, at in rows]

    def expire(self, before: datetime, prefix: str = "") -> int:
        """Deletes those whose keys start so, if they have not been used since then."""
        starts_so = sql.func.substr(_CONVERSATIONS.c.name, 1, len(prefix)) == prefix
        with self._connected() as connection:
            old = (_CONVERSATIONS.c.used < before.timestamp()) & starts_so
            return connection.execute(_CONVERSATIONS.delete().where(old)).rowcount

    def _cursor(self) -> AbstractContextManager[Any]:
        hurrying = getattr(self._open, "hurrying", False)
        return self._hurried_cursor() if hurrying else self._pooled_cursor()

    @contextmanager
    def _pooled_cursor(self) -> Iterator[DBAPICursor]:
        with self._connected() as connection, closing(connection.connection.cursor()) as cursor:
            yield cursor

    @contextmanager
    def _hurried_cursor(self) -> Iterator[sqlite3.Cursor]:
        """On a connection that the thread keeps, since the pool costs a tenth of a review."""
        try:
            if (own := getattr(self._open, "own", None)) is None:
                own = sqlite3.connect(str(self._engine.url.database), timeout=0)
                _prepare(own)
                self._open.own = own
            # A shared total is held in its conversation's transaction.
            with nullcontext() if own.in_transaction else own, closing(own.cursor()) as cursor:
                yield cursor
        except sqlite3.Error as error:
            raise (Busy() if not hasattr(self._open, "own") else self._unusable(error)) from None

    @contextmanager
    def _connected(self) -> Iterator[sql.Connection]:
        if self._process != os.getpid():  # a forked worker must not use its parent's connections
            self._engine.dispose(close=False)
            self._process = os.getpid()
        if connection := getattr(self._open, "connection", None):
            yield connection  # a shared total is held in its conversation's transaction
            return
        try:
            if not self._ready:
                self._set_up()
            with self._engine.begin() as connection:
                if not self.is_file:
                    connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s'")
                self._open.connection = connection
                try:
                    yield connection
                finally:
                    self._open.connection = None
        except (SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error) as error:
            raise self._unusable(error) from None

    def _unusable(self, error: Exception) -> Unrecorded:
        cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
        return Unrecorded(f"{self._name} cannot be used: {cause}")

    def _set_up(self) -> None:
        with self._engine.begin() as connection:
            if self.is_file:
                _UNTIL_FREE(connection.exec_driver_sql, "PRAGMA journal_mode = WAL").close()
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_SETTING_UP)))
            _FORMAT.create(connection, checkfirst=True)
            if (version := connection.scalar(sql.select(_FORMAT.c.version))) is None:
                _TABLES.create_all(connection)
                connection.execute(_FORMAT.insert().values(version=FORMAT))
            elif version != FORMAT:
                raise _OtherFormat(f"{self._name} is in format {version}, from a newer moot")
        self._ready = True


class _OtherFormat(Unrecorded):
    pass


# SQLite does not wait for a lock while it changes its kind of journal.
_UNTIL_FREE = Retrying(
    retry=retry_if_exception(lambda e: isinstance(e, OperationalError) and "locked" in str(e)),
    wait=wait_random(0.01, 0.1),
    stop=stop_after_delay(WAIT_SECONDS),
    reraise=True,
)


def _url_of(place: str | Path) -> sql.URL:
    is_url = isinstance(place, str) and "://" in place
    try:
        url = sql.make_url(str(place)) if is_url else sql.URL.create("sqlite", database=str(place))
    except (ArgumentError, ValueError):
        raise InputError("The store's URL cannot be read. Write postgresql://HOST/NAME.") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg", query=_POSTGRESQL_WAITS | dict(url.query))
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError("`store` must be a file or a PostgreSQL URL. Leave it out for memory.")
    path = Path(url.database or "").expanduser().absolute()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise InputError(f"The store {path} cannot be used: {error.strerror}.") from None
    return sql.URL.create("sqlite", database=str(path))


def _without_secrets(url: sql.URL) -> str:
    return url.set(query={}).render_as_string() if url.host else str(url.database)


def _prepare(new: Any, _: object = None) -> None:
    """A commit is handed to the system, where it outlives the process, but not a power cut."""
    new.execute("PRAGMA foreign_keys = ON")
    new.execute("PRAGMA synchronous = NORMAL")


def _engine_for(url: sql.URL) -> sql.Engine:
    if url.get_backend_name() == "sqlite":
        engine = sql.create_engine(url, connect_args={"timeout": WAIT_SECONDS})
        sql.event.listen(engine, "connect", _prepare)
        return engine
    try:
        return sql.create_engine(url, pool_pre_ping=True, isolation_level="READ COMMITTED")
    except ImportError:
        raise InputError("A PostgreSQL store needs moot's `postgres` extra.") from None
