"""The judge, for callers with an event loop and without one."""

import asyncio
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from dataclasses import dataclass
from typing import Any, TypeVar

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableLambda

from moot.models.caller import Caller
from moot.models.specs import Model, Toolset
from moot.nodes.judge import ModelJudge
from moot.rules.constitution import Regulation
from moot.rules.history import History
from moot.rules.review import Violation
from moot.trajectory import Call

T = TypeVar("T")


def at_once(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that never waits. This lets one body of code serve sync and async."""
    try:
        work.send(None)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    work.close()
    raise AssertionError("the sync path waited for an event loop")


@dataclass(frozen=True)
class GuardJudge:
    """It works outside the agent's context, or its tokens would be streamed to the user."""

    model: Model
    blocking: bool

    async def __call__(
        self, regulations: Sequence[Regulation], call: Call, history: History
    ) -> list[Violation]:
        model = _SyncClient(**_fields(self.model)) if self.blocking else self.model
        work = ModelJudge(model, Caller())(regulations, call, history)
        if not self.blocking:
            return await asyncio.create_task(work, context=Context())
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(_on_its_own_loop, work).result()


class _SyncClient(Model):
    """An async client's connections belong to one loop, and the sync path has a new one a call."""

    def using(self, tools: Toolset) -> Runnable[LanguageModelInput, AIMessage]:
        return RunnableLambda(super().using(tools).invoke)


def _fields(model: Model) -> dict[str, Any]:
    kept = {
        name: getattr(model, name)
        for name in ("name", "identity", "timeout", "_bound", "_refused_ways")
    }
    return kept | {"make": lambda: model.chat}


def _on_its_own_loop(work: Coroutine[Any, Any, T]) -> T:
    loop = asyncio.new_event_loop()
    try:
        return loop.run_until_complete(work)
    finally:
        loop.close()  # unlike asyncio.run, this does not wait for a request that timed out
