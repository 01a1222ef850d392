"""The SDK's client, with a limit on every wait and one plain error for whatever goes wrong.

This is the only module that uses the SDK's private names.
"""

import asyncio
import logging
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

from langsmith import Client
from langsmith.utils import LangSmithConflictError, LangSmithNotFoundError, LangSmithRetry
from tenacity import stop_after_attempt, stop_before_delay

from moot.concurrency import in_thread, wait_for
from moot.errors import InputError
from moot.langsmith.errors import Unavailable, explain, retrying
from moot.langsmith.multipart import bodies
from moot.secrets import keep_secret, redact

T = TypeVar("T")

PATIENCE = 8.0
"""Seconds for one request, with its retries."""
FIRST_PAUSE = 0.5
ATTEMPTS = 3

_SHORTEST_KEY = 8
_LOOP = "moot langsmith"
_AT_ONCE = 8

_watched = ContextVar("watched", default=False)
"""Another thread limits the time of this one's requests."""

# moot reports a failure once, in its own words. Other users of the SDK in this process keep theirs.
_quiet = ContextVar("quiet", default=False)
for _name in ("langsmith.client", "langsmith._internal._backend_version"):
    logging.getLogger(_name).addFilter(lambda record: not _quiet.get())


def setting(name: str) -> str:
    return (os.environ.get(f"LANGSMITH_{name}") or os.environ.get(f"LANGCHAIN_{name}", "")).strip()


def extends_retention() -> bool:
    """Whether the user has asked that a trace with feedback be kept longer, at a higher price."""
    return _is_on(os.environ.get("MOOT_EXTEND_RETENTION", ""))


def _is_on(value: str) -> bool:
    return value.strip().lower() in ("true", "1", "yes", "on")


def hide(name: str, key: str) -> None:
    """A shorter key is a placeholder, and hiding it would hide an ordinary word."""
    if len(key) >= _SHORTEST_KEY:
        keep_secret(name, key)


class Connection(Client):
    """Its calls block, so keep them off the event loop. Make them inside `asking()`."""

    def __init__(self, key: str) -> None:
        self.retries = 0
        self._given_up: Future[Any] = Future()
        self._queried = self._ingested = False
        # The SDK's own queue would hold up the exit, and cannot say which traces it dropped.
        super().__init__(
            api_key=key,
            auto_batch_tracing=False,
            retry_config=LangSmithRetry(total=0, read=False, raise_on_status=False),
            omit_traced_runtime_info=True,
            tracing_mode="langsmith",
            tracing_sampling_rate=1,
            # The SDK reads these once in a process, and takes only the spelling "true".
            hide_inputs=_is_on(setting("HIDE_INPUTS")),
            hide_outputs=_is_on(setting("HIDE_OUTPUTS")),
            hide_metadata=_is_on(setting("HIDE_METADATA")),
        )
        # Reading the environment's proxies costs as much as a request does, so it is done once.
        session = self.session
        found = session.merge_environment_settings(self.api_url, {}, None, None, None)
        session.proxies, session.verify = found["proxies"], found["verify"]
        session.trust_env = False

    @property
    def place(self) -> str:
        return redact(f"LangSmith at {self.api_url}")

    @contextmanager
    def asking(self) -> Iterator[None]:
        """Raises Unavailable, in place of any of the SDK's errors."""
        token = _quiet.set(True)
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # two HTTP libraries, and pydantic for an answer that is odd
            raise explain(error, self.place) from None
        finally:
            _quiet.reset(token)

    def request_with_retries(self, /, *args: Any, **kwargs: Any) -> Any:
        """All of the SDK's blocking calls come through here."""
        kwargs["stop_after_attempt"] = 1  # the SDK's own pauses would hide why it was refused
        request = partial(super().request_with_retries, *args, **kwargs)
        deadline = time.monotonic() + PATIENCE

        def attempt() -> Any:
            try:
                if _watched.get() and not self._given_up.done():
                    return request()
                return self._within(deadline - time.monotonic(), request)
            except (LangSmithNotFoundError, LangSmithConflictError):
                raise
            except Exception as error:
                raise explain(error, self.place) from None

        stop = stop_after_attempt(ATTEMPTS) | stop_before_delay(PATIENCE - 1)
        return retrying(FIRST_PAUSE, stop, self.pause)(attempt)

    def each(self, items: Iterable[T], ask: Callable[[T], object]) -> None:
        """Make a request for each item, several at a time. Raises Unavailable."""
        waiting = deque(items)

        def work() -> None:
            _watched.set(True)
            with self.asking():
                while item := _next_of(waiting):
                    ask(*item)

        left = len(waiting)
        workers = [in_thread(work) for _ in range(min(_AT_ONCE, left))]
        while wait(workers, PATIENCE).not_done:
            if len(waiting) == left:
                waiting.clear()
                raise explain(TimeoutError(), self.place)
            left = len(waiting)
        for worker in workers:
            worker.result()

    def ingest(self, posts: Sequence[dict[str, Any]], patches: Sequence[dict[str, Any]]) -> None:
        """Raises Unavailable. The runs are left as they are, which the SDK would not do."""
        self._ingested = False
        with self.asking():
            self.multipart_ingest([*map(dict, posts)], [*map(dict, patches)])
        if (posts or patches) and not self._ingested:  # so nothing says that they arrived
            cause = "This version of the langsmith package sends traces in a way that moot does not"
            raise Unavailable(f"{cause} know", "Install the version that moot requires.")

    def _send_multipart_req(self, acc: Any, **options: Any) -> None:
        """The SDK's own only logs a failure, and its encoder takes twenty times the CPU."""
        boundary, conflict = uuid4().hex, None
        headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
        for body in bodies(acc.parts, boundary):
            try:
                self.request_with_retries("POST", "/runs/multipart", data=body, headers=headers)
            except LangSmithConflictError as error:  # an earlier try got this far
                conflict = error
            except LangSmithNotFoundError as error:  # the SDK would try a route that hides failures
                raise explain(error, self.place) from None
        self._ingested = True
        if conflict:
            raise conflict

    def query(self, patience: float | None = None, **filters: Any) -> Iterator[list[Any]]:
        """Pages of runs. The SDK's query is async, and the caller's thread may have a loop."""
        self._queried = True
        seconds, runs, seen = patience or PATIENCE, self.runs, set[str]()

        async def fetch() -> Any:
            async with asyncio.timeout(seconds):
                return await runs.query(**filters)

        while True:
            page = self._within(seconds + 1, lambda: wait_for(fetch(), on=_LOOP))
            if not isinstance(page.items, list) or page.next_cursor in seen:
                raise ValueError("not the next page of runs")
            yield page.items
            if not page.next_cursor:
                return
            seen.add(page.next_cursor)
            filters["cursor"] = page.next_cursor

    def close(self, timeout: float | None = None) -> None:
        """End every wait at once, and start no more requests."""
        if not self._given_up.done():
            self._given_up.set_result(None)
            if self._queried:
                api = self._get_langsmith_api()
                wait([in_thread(lambda: wait_for(api.close(), on=_LOOP))], 0.2)
        super().close(0)

    def pause(self, seconds: float) -> None:
        self.retries += 1
        wait([self._given_up], seconds)

    def _within(self, seconds: float, function: Callable[[], T]) -> T:
        """A socket's timeout does not stop a server that trickles, so the call gets a thread."""
        if not self._given_up.done():
            wait([result := in_thread(function), self._given_up], seconds, FIRST_COMPLETED)
            if result.done():
                return result.result()
        raise explain(TimeoutError(), self.place)


def _next_of(waiting: deque[T]) -> list[T]:
    """Empty if another thread has taken the last."""
    try:
        return [waiting.popleft()]
    except IndexError:
        return []


def open_connection() -> Connection:
    """Sends nothing yet. Raises InputError without a key."""
    if not (key := setting("API_KEY")):
        raise InputError("LangSmith needs a key. Set LANGSMITH_API_KEY, or put it in .env.")
    hide("LANGSMITH_API_KEY", key)
    # Traces hold JSON inside text, where `redact` would miss a credential that had been escaped.
    for name, value in list(os.environ.items()):
        if redact(value) == f"[{name}]":
            hide(name, value.strip())
    if not (setting("ENDPOINT") or "https://").startswith(("http://", "https://")):
        raise InputError("LANGSMITH_ENDPOINT is not a web address. Start it with https://.")
    try:
        return Connection(key)
    except Exception as error:
        cause = redact(str(error)).rstrip(".")
        raise InputError(f"The LANGSMITH_ settings cannot be used: {cause}.") from None


@contextmanager
def connect() -> Iterator[Connection]:
    """For a command that waits for LangSmith. Raises Unavailable, which is an InputError."""
    client = open_connection()
    try:
        with client.asking():
            yield client
    finally:
        client.close()
