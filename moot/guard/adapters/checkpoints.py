"""A LangGraph checkpointer as a store, so that a conversation is kept and deleted with its thread.

The events are the pending writes of checkpoints in namespaces of their own, a page of them to
each. So nothing is written twice, and only the last page has to be read again.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count, groupby
from typing import Any
from uuid import UUID, uuid4

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple, empty_checkpoint

from moot.guard.stores import FORMAT, WAIT_SECONDS, Lines, Unrecorded

_PAGE = 32
_CHECKPOINT = "00000000-0000-6000-8000-000000000000"


@dataclass(frozen=True)
class CheckpointStore:
    saver: BaseCheckpointSaver[Any]
    thread: Any
    loop: asyncio.AbstractEventLoop | None
    """Of an async run, whose checkpointer may work on no other."""

    @contextmanager
    def transaction(self, key: str, record: str, known: int, now: datetime) -> Iterator[Lines]:
        kind = key.partition("/")[0]
        first = max(known - 1, 0) // _PAGE
        rows = self._rows(kind, first)
        if not rows or rows[0][0] != record:
            rows, first, known = self._rows(kind, 0) if first else rows, 0, 0
        found = [line for _, line in rows[known - first * _PAGE :]]
        yield (lines := Lines(rows[0][0] if rows else uuid4().hex, found))
        numbered = enumerate(lines.new, known + len(found))
        for page, new in groupby(numbered, lambda row: row[0] // _PAGE):
            self._write(f"moot-{kind}-{page}", lines.record, list(new))

    def checkpoint(self, namespace: str) -> CheckpointTuple | None:
        found: CheckpointTuple | None = self.call("get_tuple", self._place(namespace))
        return found

    def call(self, method: str, *args: Any) -> Any:
        """Raises Unrecorded."""
        try:
            if self.loop is None or self.loop is running_loop():
                return getattr(self.saver, method)(*args)
            work = getattr(self.saver, f"a{method}")(*args)
            return asyncio.run_coroutine_threadsafe(work, self.loop).result(WAIT_SECONDS)
        except Exception as error:  # each checkpointer has errors of its own
            raise Unrecorded(f"the checkpointer failed: {type(error).__name__}") from None

    def _rows(self, kind: str, first: int) -> list[tuple[str, str]]:
        rows = []
        for page in count(first):
            rows += (found := self._page(f"moot-{kind}-{page}"))
            if len(found) < _PAGE:
                break
        return rows

    def _page(self, namespace: str) -> list[tuple[str, str]]:
        found = self.checkpoint(namespace)
        writes = sorted(value for *_, value in (found and found.pending_writes) or ())
        if any(version != FORMAT for _, version, *_ in writes):
            raise Unrecorded("the thread's conversation is in a format from a newer moot")
        return [(record, line) for _, _, record, line in writes]

    def _write(self, namespace: str, record: str, rows: list[tuple[int, str]]) -> None:
        """A checkpointer keeps the first write under a task's id, and drops any other. So of two
        processes that add the same event, the second finds out by reading it back."""
        place = self._place(namespace)
        if rows[0][0] % _PAGE == 0:
            checkpoint = {**empty_checkpoint(), "id": _CHECKPOINT}
            self.call("put", place, checkpoint, {"source": "update", "step": -1, "parents": {}}, {})
        place["configurable"]["checkpoint_id"] = _CHECKPOINT
        for n, line in rows:
            self.call(
                "put_writes", place, [("event", [n, FORMAT, record, line])], str(UUID(int=n + 1))
            )
        start = rows[0][0] % _PAGE
        if self._page(namespace)[start : start + len(rows)] != [(record, line) for _, line in rows]:
            raise Unrecorded("another process wrote to the thread at the same time")

    def _place(self, namespace: str) -> dict[str, Any]:
        return {"configurable": {"thread_id": self.thread, "checkpoint_ns": namespace}}


def running_loop() -> asyncio.AbstractEventLoop | None:
    with suppress(RuntimeError):
        return asyncio.get_running_loop()
    return None
