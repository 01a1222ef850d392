"""The final reply, reviewed in the middleware."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict
from uuid import uuid4

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, RemoveMessage
from pydantic_core import to_jsonable_python

from moot.files.json import storable, to_json
from moot.guard import wording
from moot.guard.calls import Turn
from moot.guard.ledger import Entry, entry_for, take_in
from moot.guard.reviewer import Reviewer
from moot.nodes import prompts
from moot.records.saved_setup import MAX_REVISIONS
from moot.records.trajectory import REPLY, Step
from moot.traces.blocks import reply_of

_AS_SENT = {"content", "additional_kwargs", "response_metadata"}


class Draft(TypedDict):
    """A reply that was held back. The model is shown it, but it is not among the messages."""

    after: str | None
    text: str
    criticism: str
    message: NotRequired[dict[str, Any]]
    """The draft as the model sent it, with its reasoning."""


def nothing_held(state: Any) -> dict[str, Any]:
    """An update that ends the revising. The drafts stay in the model's prompt for good, since some
    providers sign their reasoning over all that came before it."""
    drafts = state.get("moot_drafts")
    return {"moot_asked": None, "moot_drafts": []} | (
        {"moot_past_drafts": drafts} if drafts else {}
    )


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
        text = reply_of(message.content)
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
        return nothing_held(state) | {"moot_ledger": take_in(ledger, messages, hearing=False)}
    entries = take_in(ledger, messages[: reply.place], hearing=False)
    turn = Turn(reviewer, [*ledger, *entries], state.get("moot_asked"), blocking)
    if await turn.decide(reply.step) is None:
        # There is no jump from here to here, so the hook before the model sends it straight back.
        return {"moot_asked": turn.asked, "jump_to": "model"}
    step = turn.step.but(status="ok") if turn.step.status == "proposed" else turn.step
    reviewer.record(step)
    if step.sent:
        return nothing_held(state) | {"moot_ledger": [*entries, entry_for(step, reply.message)]}
    removals = [RemoveMessage(id=message.id) for message in messages[reply.place :]]
    update: dict[str, Any] = {"moot_asked": None, "messages": removals, "moot_ledger": entries}
    if state.get("structured_response") is not None:
        update["structured_response"] = None
    drafts = state.get("moot_drafts", [])
    if step.verdict != "error" and len(drafts) < MAX_REVISIONS:
        after = messages[reply.place - 1].id if reply.place else None
        draft = Draft(after=after, text=step.args["message"], criticism=step.text)
        if not (sent := messages[reply.place]).tool_calls:
            draft["message"] = sent.model_dump(include=_AS_SENT)
        return update | {"moot_drafts": [*drafts, draft], "jump_to": "model"}
    apology = AIMessage(wording.WITHHELD, id=str(uuid4()))
    said = entry_for(
        Step(tool=REPLY, args={"message": wording.WITHHELD}, status="ok"), apology.id or ""
    )
    update |= {"messages": [*removals, apology], "moot_ledger": [*entries, said]}
    return update | nothing_held(state)


def with_drafts(messages: Sequence[AnyMessage], state: Any) -> list[AnyMessage]:
    """The prompt, with each draft and its criticism where they happened. If that place has been
    trimmed away, an earlier run's draft goes with it, and this run's stands at the end."""
    prompt, places = list(messages), {message.id: n + 1 for n, message in enumerate(messages)}
    past = [draft for draft in state.get("moot_past_drafts", []) if draft["after"] in places]
    for draft in reversed([*past, *state.get("moot_drafts", [])]):
        place = places.get(draft["after"], len(messages))
        said = AIMessage(**draft.get("message", {"content": draft["text"]}))
        criticism = prompts.REPLY_STOPPED.format(criticism=draft["criticism"])
        prompt[place:place] = [said, HumanMessage(criticism)]
    return prompt
