"""The final reply, reviewed in the middleware."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypedDict
from uuid import uuid4

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, RemoveMessage
from pydantic_core import to_jsonable_python

from moot.formats.blocks import text_of
from moot.guarding import telling
from moot.guarding.calls import Turn
from moot.guarding.ledger import Entry, entry_for, take_in
from moot.guarding.reviewer import Reviewer
from moot.nodes import prompts
from moot.nodes.state import MAX_REVISIONS
from moot.reading.json import storable, to_json
from moot.trajectory import REPLY, Step

NOTHING_HELD: dict[str, Any] = {"moot_asked": None, "moot_drafts": []}


class Draft(TypedDict):
    """A reply that was held back. The model is shown it, but it is not among the messages."""

    after: str | None
    text: str
    criticism: str


@dataclass
class Reply:
    step: Step
    place: int
    message: str


def reply_in(state: Any, ledger: Sequence[Entry]) -> Reply | None:
    """The answer that the run is about to end with, unless it is an earlier run's."""
    messages = state["messages"]
    places = (n for n in reversed(range(len(messages))) if isinstance(messages[n], AIMessage))
    if (place := next(places, None)) is None:
        return None
    message = messages[place]
    if not message.tool_calls:
        text = text_of(message.content)
    elif (structured := state.get("structured_response")) is not None:
        text = to_json(to_jsonable_python(structured, fallback=str))
    else:
        return None
    if not text or any(e["message"] == message.id and e.get("tool") == REPLY for e in ledger):
        return None
    return Reply(Step(tool=REPLY, args={"message": storable(text)}), place, message.id)


async def review_reply(reviewer: Reviewer, state: Any, *, blocking: bool) -> dict[str, Any]:
    messages, ledger = state["messages"], state.get("moot_ledger", [])
    if (reply := reply_in(state, ledger)) is None:
        return NOTHING_HELD | {"moot_ledger": take_in(ledger, messages, hearing=False)}
    entries = take_in(ledger, messages[: reply.place], hearing=False)
    turn = Turn(reviewer, [*ledger, *entries], state.get("moot_asked"), blocking)
    if await turn.decide(reply.step) is None:
        # There is no jump from here to here, so the hook before the model sends it straight back.
        return {"moot_asked": turn.asked, "jump_to": "model"}
    step = turn.step.but(status="ok") if turn.step.status == "proposed" else turn.step
    reviewer.record(step)
    if step.sent:
        return NOTHING_HELD | {"moot_ledger": [*entries, entry_for(step, reply.message)]}
    removals = [RemoveMessage(id=message.id) for message in messages[reply.place :]]
    update = NOTHING_HELD | {"messages": removals, "moot_ledger": entries}
    if state.get("structured_response") is not None:
        update["structured_response"] = None
    drafts = state.get("moot_drafts", [])
    if step.verdict != "error" and len(drafts) < MAX_REVISIONS:
        after = messages[reply.place - 1].id if reply.place else None
        draft = Draft(after=after, text=step.args["message"], criticism=step.text)
        return update | {"moot_drafts": [*drafts, draft], "jump_to": "model"}
    apology = AIMessage(telling.WITHHELD, id=str(uuid4()))
    said = entry_for(
        Step(tool=REPLY, args={"message": telling.WITHHELD}, status="ok"), apology.id or ""
    )
    return update | {"messages": [*removals, apology], "moot_ledger": [*entries, said]}


def with_drafts(messages: Sequence[AnyMessage], drafts: Sequence[Draft]) -> list[AnyMessage]:
    """The prompt, with each draft and its criticism where they happened, or else at the end."""
    prompt, ids = list(messages), [message.id for message in messages]
    for draft in reversed(drafts):
        place = ids.index(draft["after"]) + 1 if draft["after"] in ids else len(ids)
        criticism = prompts.REPLY_STOPPED.format(criticism=draft["criticism"])
        prompt[place:place] = [AIMessage(draft["text"]), HumanMessage(criticism)]
    return prompt
