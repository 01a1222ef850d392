"""What the middleware does at each of `create_agent`'s hooks.

LangGraph starts a message's calls together. Here all but the first step aside, and the next hook
jumps back to the tools, so each call has a superstep and a checkpoint of its own.
"""

import operator
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware.types import (
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    PrivateStateAttr,
    ToolCallRequest,
)
from langchain_core.messages import AIMessage, AnyMessage, ToolCall, ToolMessage
from langgraph.types import Command

from moot.guard import replies, wording
from moot.guard.calls import Asked, Output, Turn, answered, proposal_of
from moot.guard.ledger import Entry, entry_for, name_of, settled, take_in
from moot.guard.reviewer import Reviewer
from moot.records.trajectory import REPLY

Update = dict[str, Any]
Handler = Callable[[Any], Awaitable[Any]]


def _latest(old: Update, new: Update) -> Update:
    return new


class GuardState(AgentState[Any]):
    """Private, so that no caller can hand the agent a history."""

    moot_ledger: NotRequired[Annotated[list[Entry], PrivateStateAttr, operator.add]]
    moot_waiting: NotRequired[Annotated[Update, PrivateStateAttr, _latest]]
    """The calls that were put off, and the id of their message."""
    moot_asked: NotRequired[Annotated[Asked | None, PrivateStateAttr]]
    moot_drafts: NotRequired[Annotated[list[replies.Draft], PrivateStateAttr]]
    moot_past_drafts: NotRequired[Annotated[list[replies.Draft], PrivateStateAttr, operator.add]]


@dataclass(frozen=True)
class Enforcing:
    reviewer: Reviewer

    def begin(self, state: Any) -> Update:
        """Only here is the user heard, so nothing that is written during a run passes for them."""
        entries = take_in(state.get("moot_ledger", []), state["messages"], hearing=True)
        return {"moot_ledger": entries, "moot_waiting": {}} | replies.nothing_held(state)

    async def between(self, state: Any, *, blocking: bool) -> Update | None:
        ledger, update = state.get("moot_ledger", []), Update()
        if entries := take_in(ledger, state["messages"], hearing=False):
            update["moot_ledger"] = entries
        if (asked := state.get("moot_asked")) and asked["step"]["tool"] == REPLY:
            update["jump_to"] = "end"
        elif state.get("moot_waiting"):
            update |= _back_to_tools(state)
        return update or None

    async def end(self, state: Any, *, blocking: bool) -> Update | None:
        # `return_direct` and structured output end the loop after one call of several.
        if state.get("moot_waiting") and "jump_to" in (update := _back_to_tools(state)):
            return update
        return await replies.review_reply(self.reviewer, state, blocking=blocking)

    async def model(self, request: ModelRequest[Any], handler: Handler) -> Any:
        state: Any = request.state
        if asked := state.get("moot_asked"):
            # Editing the state during a pause makes LangGraph forget the jump, and come here.
            update = {"moot_asked": asked | {"step": answered(asked).model_dump()}}
            nothing = ModelResponse([], state.get("structured_response"))
            return ExtendedModelResponse(nothing, Command(update=update))
        self.reviewer.learn(request.tools)
        if state.get("moot_drafts") or state.get("moot_past_drafts"):
            request = request.override(messages=replies.with_drafts(request.messages, state))
        response = await handler(request)
        _number(last_ai(response.result).tool_calls)
        return response

    async def call(self, request: ToolCallRequest, handler: Handler, *, blocking: bool) -> Any:
        state, call = request.state, request.tool_call
        message, ledger = last_ai(state["messages"]), state.get("moot_ledger", [])
        ids = [each["id"] for each in message.tool_calls]
        if ids.count(call["id"]) > 1:
            step = proposal_of(call).but(status="invalid", text=wording.SAME_ID)
            self.reviewer.record(step)
            return with_update(
                [wording.refusal(step)], _entered([entry_for(step, message.id or "")])
            )
        waiting = _waiting(state)
        later = {"moot_waiting": {"message": message.id, "calls": waiting}}
        if call["id"] in ids and call["id"] not in [first["id"] for first in waiting[:1]]:
            return Command(update=later)
        meet_tools(self.reviewer, request)

        async def send(call: ToolCall) -> list[Output]:
            return as_list(await handler(request.override(tool_call=call)))

        entries = take_in(ledger, state["messages"], hearing=False)
        turn = Turn(self.reviewer, [*ledger, *entries], state.get("moot_asked"), blocking)
        if (outputs := await turn.play(call, request.tool, send)) is None:
            return Command(update=later | {"moot_asked": turn.asked})
        update = _entered([*entries, entry_for(turn.step, name_of(message))])
        return with_update(outputs, update | ({"moot_asked": None} if turn.asked else {}))


def meet_tools(reviewer: Reviewer, request: ToolCallRequest) -> None:
    """Middleware is not shown all of the agent's tools until one is called."""
    tools = [*request.runtime.tools, *filter(None, [request.tool])]
    reviewer.check_names((tool.name for tool in tools), raising=not reviewer.shadow)
    reviewer.learn(tools)


def last_ai(messages: Sequence[AnyMessage]) -> AIMessage:
    return next((m for m in reversed(messages) if isinstance(m, AIMessage)), None) or AIMessage("")


def as_list(result: Any) -> list[Output]:
    return result if isinstance(result, list) else [result]


def with_update(outputs: list[Output], update: Update) -> Any:
    """The ledger is written with the result, before any other middleware can trim it away."""
    match outputs:
        case [ToolMessage() as message]:
            return Command(update={"messages": [message], **update})
        case [Command(graph=None, update=dict(own)) as command]:
            return replace(command, update=own | update)
    return [Command(update=update), *outputs]


def _number(calls: list[ToolCall]) -> None:
    """Some servers give every call the same id, or none, and calls take turns by their ids."""
    seen = set()
    for n, call in enumerate(calls):
        if not call["id"] or call["id"] in seen:
            call["id"] = f"{call['id'] or 'call'}_{n}"
        seen.add(call["id"])


def _entered(entries: list[Entry]) -> Update:
    return {"moot_ledger": entries}


def _back_to_tools(state: Any) -> Update:
    name, update = state["moot_waiting"]["message"], Update(moot_waiting={})
    if any(message.id == name for message in reversed(state["messages"])):
        calls = _waiting(state)
    else:  # other middleware has trimmed it away between two of its calls
        done = settled(state.get("moot_ledger", []), name)
        if calls := [call for call in state["moot_waiting"]["calls"] if call["id"] not in done]:
            update["messages"] = [AIMessage("", tool_calls=calls, id=name)]
    return update | ({"jump_to": "tools"} if calls else {"moot_asked": None})


def _waiting(state: Any) -> list[ToolCall]:
    """The last message's calls that have not had their turn."""
    message = last_ai(state["messages"])
    done: set[str | None] = {*settled(state.get("moot_ledger", []), name_of(message))}
    for later in reversed(state["messages"]):
        if later is message:
            break
        done |= {later.tool_call_id} if isinstance(later, ToolMessage) else set()
    return [call for call in message.tool_calls if call["id"] not in done]
