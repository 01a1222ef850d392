"""Threads in format 1, where the guard kept a ledger in the state or in a namespace of its own.
The ledger becomes the conversation's first events, and is then left as it is."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig

from moot.files.json import digest
from moot.guard.adapters import outputs
from moot.guard.adapters.checkpoints import CheckpointStore
from moot.guard.adapters.messages import as_recorded, last_ai, name_of, seen
from moot.guard.adapters.notes import Place
from moot.guard.in_force import Rules
from moot.guard.ledger import Record
from moot.records.events import Heard, Noted, Proposed
from moot.records.trajectory import REPLY, Step
from moot.rules.actions import question


def from_state(record: Record, rules: Rules, state: Any) -> None:
    if (entries := state.get("moot_shadow" if rules.shadow else "moot_ledger")) and _once(
        record, entries
    ):
        _take(record, rules, entries)
        if not rules.shadow and (asked := state.get("moot_asked")):
            _ask_again(record, rules, asked, last_ai(state["messages"]))


def from_namespace(
    record: Record,
    rules: Rules,
    checkpoints: CheckpointStore,
    config: RunnableConfig,
    messages: Sequence[BaseMessage],
) -> None:
    graph = config.get("configurable", {}).get("checkpoint_ns", "").rpartition("|")[0]
    found = checkpoints.checkpoint(f"moot-{digest(graph)}")
    writes = sorted((found and found.pending_writes) or (), key=lambda w: (w[2][0], w[0]))
    entries = [entry for _, kind, (_, value) in writes if kind == "entries" for entry in value]
    if not entries or not _once(record, entries):
        return
    _take(record, rules, entries)
    _, kind, (_, paused) = writes[-1]
    if kind == "paused" and name_of(message := last_ai(messages)) == paused["message"]:
        for n, call in enumerate(message.tool_calls):
            if own := [o for o in paused["outputs"] if outputs.result_in(o, call["id"] or "")]:
                place = Place.of(message, n, call)
                record.add(place.note({"output": outputs.packed(own[0], checkpoints)}, record))
        _ask_again(record, rules, paused["asked"], message)


def _once(record: Record, entries: list[dict[str, Any]]) -> bool:
    if (name := f"released/{entries[0]['key']}") in record.notes:
        return False
    record.add(Noted(name, True))
    return True


def _take(record: Record, rules: Rules, entries: list[dict[str, Any]]) -> None:
    for entry in entries:
        if entry["status"] == "seen":
            record.add(seen(entry["message"]))
        elif entry["status"] == "said":
            record.add(Heard(entry["text"], entry["message"]))
        else:
            step = Step(**{name: entry[name] for name in ("tool", "args", "id", "status", "text")})
            event = Proposed(step, step.sent, message=entry["message"])
            validated = entry["source"] == "guard"
            record.add(event if validated else as_recorded(event, record.history, rules))


def _ask_again(record: Record, rules: Rules, asked: dict[str, Any], message: AIMessage) -> None:
    step, proposal = Step(**asked["step"]).but(approved=None), Step(**asked["proposal"])
    ids = [call["id"] for call in message.tool_calls]
    number = ids.index(step.id) if step.tool != REPLY and step.id in ids else -1
    place, key = Place(name_of(message), number, proposal), digest(repr(asked))
    record.add(Proposed(step.but(status="stopped"), False, key, place.message))
    shown = {"tool": step.tool, "args": step.args, "id": step.id}
    shown |= {"reasons": question(step, rules.constitution)}
    drawn = {name: step.args[name] for name in asked["sent"] if name not in proposal.args}
    record.add(place.note({"question": key, "shown": shown, "drawn": drawn}, record))


def has_calls_put_off(state: Any) -> bool:
    """Format 1 gave each call a superstep, and sent the later ones back until it was their turn."""
    message = last_ai(state["messages"])
    if (state.get("moot_waiting") or {}).get("message", "") != message.id:
        return False
    answered = {getattr(each, "tool_call_id", None) for each in state["messages"]}
    return any(call["id"] not in answered for call in message.tool_calls)
