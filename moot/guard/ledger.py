"""The guard's own record of a thread. It is plain data, so any checkpointer can hold it."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any, Literal, NotRequired, TypedDict
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from moot.files.json import digest, storable, to_json
from moot.records.trajectory import REPLY, Step, StepStatus
from moot.traces.blocks import output_of, reply_of, text_of


class Entry(TypedDict):
    """A step, the user's words (`said`), or only a note that a message was `seen`."""

    key: str
    message: str
    status: StepStatus | Literal["said", "seen"]
    text: str
    tool: NotRequired[str]
    args: NotRequired[dict[str, Any]]
    id: NotRequired[str]
    source: NotRequired[Literal["guard", "messages", "shadow"]]
    """Only the guard's own steps hold arguments that have been validated."""


def entry_for(
    step: Step, message: str, source: Literal["guard", "messages", "shadow"] = "guard"
) -> Entry:
    return Entry(
        key=uuid4().hex,
        message=message,
        status=step.status,
        text=step.text if step.sent else "",
        tool=step.tool,
        args=step.args if step.sent else {},
        id=step.id,
        source=source,
    )


def note(status: Literal["said", "seen"], message: str, text: str = "") -> Entry:
    return Entry(key=uuid4().hex, message=message, status=status, text=storable(text))


def name_of(message: BaseMessage) -> str:
    """Messages have no ids in a state without `add_messages`, but their calls do."""
    calls = getattr(message, "tool_calls", None)
    return message.id or (digest(to_json(calls)) if calls else "")


def is_made_up(extras: Any) -> bool:
    """LangChain marks in `additional_kwargs` what it writes in the user's name: a summary."""
    return isinstance(extras, dict) and "lc_source" in extras


def settled(ledger: Sequence[Entry], message: str) -> set[str]:
    """The ids of that message's calls that have had their turn."""
    return {entry["id"] for entry in ledger if entry["message"] == message and "id" in entry}


def take_in(
    ledger: Sequence[Entry], messages: Sequence[BaseMessage], *, hearing: bool, new_run: bool = True
) -> list[Entry]:
    """Entries for what has happened since the last message that the ledger knows.

    What stands before that message is old, or was put there in place of something old. The user's
    words and past replies are taken only when `hearing`.
    """
    known = set(map(itemgetter("message"), ledger))
    known.discard("")
    places = range(len(messages) - 1, -1, -1)
    start = next((n for n in places if name_of(messages[n]) in known), None)
    speaks_from = start or 0
    if ledger and start is None:
        # All was replaced, so only the request that began a new run can be the user's own.
        last = next((n for n in places if isinstance(messages[n], HumanMessage)), 0)
        speaks_from = last if new_run else len(messages)
    entries: list[Entry] = []
    for n in range(start or 0, len(messages)):
        message, name = messages[n], name_of(messages[n])
        heard = hearing and n >= speaks_from and name not in known
        if isinstance(message, AIMessage) and message.tool_calls:
            entries += [] if name in known else [note("seen", name)]
            done = settled(ledger, name) if name in known else set()
            steps = _answered(message, messages[n + 1 :])
            entries += [entry_for(s, name, "messages") for s in steps if s.id not in done]
        elif heard and not is_made_up(message.additional_kwargs):
            if isinstance(message, HumanMessage) and (text := text_of(message.content)):
                entries.append(note("said", name, text))
            elif isinstance(message, AIMessage) and (text := reply_of(message.content)):
                reply = Step(tool=REPLY, args={"message": storable(text)}, status="ok")
                entries.append(entry_for(reply, name))
    return entries


def _answered(message: AIMessage, later: Sequence[BaseMessage]) -> Iterator[Step]:
    results: list[ToolMessage] = []
    for other in later:
        if isinstance(other, AIMessage):
            break
        results += [other] if isinstance(other, ToolMessage) else []
    for call in message.tool_calls:
        if result := next((r for r in results if r.tool_call_id == call["id"]), None):
            results.remove(result)
            yield with_result(Step(tool=call["name"], args=call["args"], id=call["id"]), result)


def with_result(step: Step, result: ToolMessage | None) -> Step:
    """A tool that hands over to another agent may leave no message."""
    if result is None:
        return step.but(status="ok")
    status = "failed" if result.status == "error" else "ok"
    return step.but(status=status, text=storable(output_of(result.content)))
