"""The middleware in shadow mode. Calls run as they would without it, and are reviewed after."""

import operator
from dataclasses import dataclass
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware.types import (
    AgentState,
    ModelRequest,
    PrivateStateAttr,
    ToolCallRequest,
)
from langgraph.errors import GraphBubbleUp

from moot.guard.calls import proposal_of, result_in
from moot.guard.hooks import Handler, Update, as_list, last_ai, meet_tools, with_update
from moot.guard.ledger import Entry, entry_for, name_of, take_in, with_result
from moot.guard.replies import reply_in
from moot.guard.reviewer import Reviewer


class ShadowState(AgentState[Any]):
    """Keys of its own, so that a new constitution can be tried beside the one in force."""

    moot_shadow: NotRequired[Annotated[list[Entry], PrivateStateAttr, operator.add]]
    moot_shadow_reviewed: NotRequired[Annotated[int, PrivateStateAttr]]


@dataclass(frozen=True)
class Shadowing:
    reviewer: Reviewer

    def begin(self, state: Any) -> Update:
        ledger = state.get("moot_shadow", [])
        return {"moot_shadow": take_in(ledger, state["messages"], hearing=True)}

    async def between(self, state: Any, *, blocking: bool) -> Update:
        ledger, start = state.get("moot_shadow", []), state.get("moot_shadow_reviewed", 0)
        await self.reviewer.look_back(ledger, start, blocking=blocking)
        entries = take_in(ledger, state["messages"], hearing=False)
        return {"moot_shadow": entries, "moot_shadow_reviewed": len(ledger)}

    async def end(self, state: Any, *, blocking: bool) -> Update:
        update = await self.between(state, blocking=blocking)
        ledger = [*state.get("moot_shadow", []), *update["moot_shadow"]]
        if reply := reply_in(state, ledger):
            step = reply.step.but(status="ok")
            self.reviewer.record(await self.reviewer.review_after(step, ledger, blocking=blocking))
            update["moot_shadow"].append(entry_for(step, reply.message))
        return update

    async def model(self, request: ModelRequest[Any], handler: Handler) -> Any:
        self.reviewer.learn(request.tools)
        return await handler(request)

    async def call(self, request: ToolCallRequest, handler: Handler, *, blocking: bool) -> Any:
        meet_tools(self.reviewer, request)
        step, message = proposal_of(request.tool_call), name_of(last_ai(request.state["messages"]))
        try:
            outputs = as_list(await handler(request))
        except GraphBubbleUp:
            raise
        except Exception as error:  # the run may end here, and no later hook come
            failed = step.but(status="failed", text=f"Error: {type(error).__name__}")
            ledger = [*request.state.get("moot_shadow", []), entry_for(failed, message, "shadow")]
            await self.reviewer.look_back(ledger, len(ledger) - 1, blocking=blocking)
            raise
        if (result := result_in(outputs, step.id)) is None and _stepped_aside(outputs):
            return outputs[0]
        entry = entry_for(with_result(step, result), message, "shadow")
        return with_update(outputs, {"moot_shadow": [entry]})


def _stepped_aside(outputs: list[Any]) -> bool:
    """An enforcing guard further in has put the call off until a later superstep."""
    update = getattr(outputs[0], "update", None) if len(outputs) == 1 else None
    return isinstance(update, dict) and "moot_waiting" in update
