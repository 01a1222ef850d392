"""Where a ToolNode's ledger is kept, since the user's graph has no key for it in its state."""

from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

from langchain_core.runnables import RunnableConfig
from langgraph._internal._constants import CONFIG_KEY_CHECKPOINTER, CONFIG_KEY_RUNTIME
from langgraph.checkpoint.base import BaseCheckpointSaver, empty_checkpoint

from moot.files.json import digest
from moot.guard.ledger import Entry

Runs = WeakKeyDictionary[Any, dict[str, list[Entry]]]
"""Ledgers that last as long as their run. LangGraph makes one stream writer for each run."""

_CHECKPOINT = "00000000-0000-6000-8000-000000000000"


@dataclass
class Keeper:
    """With a checkpointer, the ledger is the writes of one checkpoint in a namespace of its own.
    It is only appended to, and is deleted with its thread. Without one, it is in memory."""

    saver: BaseCheckpointSaver[Any] | None
    place: RunnableConfig
    blocking: bool
    new_run: bool = True
    ledger: list[Entry] = field(default_factory=list)
    paused: Any = None
    """What was saved with `pause`, if no call has had its turn since."""
    _writes: int = 0

    @classmethod
    async def open(cls, config: RunnableConfig, runs: Runs, *, blocking: bool) -> "Keeper":
        given = config.get("configurable", {})
        graph = given.get("checkpoint_ns", "").rpartition("|")[0]
        place = {"thread_id": given.get("thread_id"), "checkpoint_ns": f"moot-{digest(graph)}"}
        keeper = cls(given.get(CONFIG_KEY_CHECKPOINTER) or None, {"configurable": place}, blocking)
        if runtime := given.get(CONFIG_KEY_RUNTIME):
            ledgers = runs.setdefault(runtime.stream_writer, {})
            keeper.new_run = graph not in ledgers
            keeper.ledger = ledgers.setdefault(graph, [])
        if keeper.saver:
            keeper.ledger = await keeper._load()
        return keeper

    async def add(self, entries: list[Entry]) -> None:
        if entries:
            await self._write("entries", entries)
        self.ledger += entries

    async def pause(self, progress: object) -> None:
        await self._write("paused", progress)

    async def _write(self, kind: str, value: object) -> None:
        if self.saver:
            self._writes += 1
            await self._saver(
                "put_writes", self.place, [(kind, [self._writes, value])], str(uuid4())
            )

    async def _load(self) -> list[Entry]:
        if found := await self._saver("get_tuple", self.place):
            self.place = found.config
            writes = sorted(found.pending_writes, key=lambda write: (write[2][0], write[0]))
            self._writes = len(writes)
            self.paused = writes[-1][2][1] if writes and writes[-1][1] == "paused" else None
            return [entry for _, kind, (_, value) in writes if kind == "entries" for entry in value]
        checkpoint = {**empty_checkpoint(), "id": _CHECKPOINT}
        metadata = {"source": "update", "step": -1, "parents": {}}
        self.place = await self._saver("put", self.place, checkpoint, metadata, {})
        return []

    async def _saver(self, method: str, *args: Any) -> Any:
        if self.blocking:
            return getattr(self.saver, method)(*args)
        return await getattr(self.saver, f"a{method}")(*args)
