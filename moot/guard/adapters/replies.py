"""The final reply, reviewed in the middleware."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NotRequired, TypedDict
from uuid import uuid4

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, RemoveMessage
from pydantic_core import to_jsonable_python

from moot.files.json import storable, to_json
from moot.guard.adapters.messages import name_of
from moot.guard.adapters.notes import Note, Place
from moot.guard.adapters.questions import decide
from moot.guard.adapters.runs import Run
from moot.guard.ledger import Record
from moot.guard.stores import Unrecorded
from moot.nodes import prompts
from moot.records.events import Proposed
from moot.records.saved_setup import MAX_REVISIONS
from moot.records.trajectory import REPLY, Step
from moot.records.wording import REFUSAL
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
    return {"moot_drafts": [], "moot_past_drafts": drafts} if drafts else {}


async def review_reply(run: Run, state: Any) -> dict[str, Any]:
    """An update to the state."""
    messages, shadow = state["messages"], run.desk.rules.shadow
    ended = {} if shadow else nothing_held(state)
    places = (n for n in reversed(range(len(messages))) if isinstance(messages[n], AIMessage))
    last = next(places, None)
    text = "" if last is None else _answer_in(messages[last], state)
    run.look(state, messages[:last] if text else messages, hearing=False)
    if last is None or not text:
        await run.desk.flush()
        return ended
    step = Step(tool=REPLY, args={"message": storable(text)})
    place, note = Place(name_of(messages[last]), -1, step), Note()
    with suppress(Unrecorded):  # the review that follows will fail too, and say why
        note = await run.desk.read(lambda record: _recall(place, record))
    if note.get("given"):
        return ended
    decision = await decide(run, place, step, note, counts=not run.is_subagent)
    run.report(decision.but(status="ok") if decision.allowed else decision)
    if decision.allowed:
        return ended
    kept, changes = _without_the_answer(messages[last:], run)
    update: dict[str, Any] = {"messages": changes}
    if state.get("structured_response") is not None:
        update["structured_response"] = None
    drafts = state.get("moot_drafts", [])
    if decision.verdict != "error" and len(drafts) < MAX_REVISIONS:
        before = [*messages[:last], *kept][-1:]
        draft = Draft(after=before[0].id if before else None, text=text, criticism=decision.text)
        if not messages[last].tool_calls:
            draft["message"] = messages[last].model_dump(include=_AS_SENT)
        return update | {"moot_drafts": [*drafts, draft], "jump_to": "model"}
    apology = AIMessage(REFUSAL, id=str(uuid4()))
    said = Step(tool=REPLY, args={"message": REFUSAL}, status="ok")
    if not run.is_subagent:
        await run.desk.keep(lambda r: r.add(Proposed(said, True, message=name_of(apology))))
    return update | {"messages": [*changes, apology]} | ended


def _answer_in(message: AIMessage, state: Any) -> str:
    if not message.tool_calls:
        return reply_of(message.content)
    structured = state.get("structured_response")
    return "" if structured is None else to_json(to_jsonable_python(structured, fallback=str))


def _recall(place: Place, record: Record) -> Note:
    """A run may end with no new message, and so with an earlier run's reply."""
    replies = (past for past in reversed(record.history.attempts) if past.tool == REPLY)
    if record.sent_from(place.message)[""] and next(replies).args == place.proposed.args:
        return {"given": True}
    return place.noted(record)


def _without_the_answer(messages: Sequence[Any], run: Run) -> tuple[list[Any], list[Any]]:
    """What is left of the answer's message and those after it, and the update that leaves it.
    A structured answer is a call, and real calls may have been made beside it."""
    answer, *later = messages
    calls = [call for call in answer.tool_calls if call["name"] in run.desk.rules.schemas.by_name]
    ids = {call["id"] for call in calls}
    if not calls:
        return [], [RemoveMessage(id=message.id) for message in messages]
    blocks = answer.content if isinstance(answer.content, list) else []
    dropped = {call["id"] for call in answer.tool_calls} - ids
    content = [
        block
        for block in blocks
        if isinstance(block, dict)
        and block.get("type") != "text"
        and (block.get("call_id") or block.get("id")) not in dropped
    ]
    extras = {
        k: v for k, v in answer.additional_kwargs.items() if k not in ("tool_calls", "parsed")
    }
    changes = {"tool_calls": calls, "content": content or "", "additional_kwargs": extras}
    rest = answer.model_copy(update=changes)
    gone = [message.id for message in later if getattr(message, "tool_call_id", "") in dropped]
    kept = [rest, *(message for message in later if message.id not in gone)]
    return kept, [rest, *(RemoveMessage(id=name) for name in gone)]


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
