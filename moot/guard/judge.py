"""The judge, for callers with an event loop and without one."""

import asyncio
from collections.abc import Sequence
from contextvars import Context
from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableLambda

from moot.concurrency import wait_for
from moot.guard.judge_marks import JudgeMarks
from moot.models.caller import Caller
from moot.models.model import Model, Toolset
from moot.nodes.parts.judge import ModelJudge
from moot.records.trajectory import Call
from moot.rules.constitution import Regulation
from moot.rules.history import History
from moot.rules.review import Violation


@dataclass(frozen=True)
class GuardJudge:
    """It works outside the agent's context, or its tokens would be streamed to the user."""

    model: Model
    blocking: bool

    async def __call__(
        self, regulations: Sequence[Regulation], call: Call, history: History
    ) -> list[Violation]:
        model = _SyncClient(**_fields(self.model)) if self.blocking else self.model
        judge, marks = ModelJudge(model, Caller()), JudgeMarks.here()

        async def judging() -> list[Violation]:
            with marks.applied():
                return await judge(regulations, call, history)

        work = judging()
        if not self.blocking:
            return await asyncio.create_task(work, context=Context())
        return Context().run(wait_for, work, on="moot judge")


class _SyncClient(Model):
    """An async client's connections belong to one loop, which may be the user's own."""

    def using(self, tools: Toolset) -> Runnable[LanguageModelInput, AIMessage]:
        return RunnableLambda(super().using(tools).invoke)


def _fields(model: Model) -> dict[str, Any]:
    kept = {
        name: getattr(model, name)
        for name in ("name", "identity", "timeout", "_bound", "_refused_ways")
    }
    return kept | {"make": lambda: model.chat}
