"""Events as JSON objects, which a store keeps and an audit log shows."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from moot.records.events import Answered, ContextGiven, Event, Heard, Noted, Proposed, Returned
from moot.records.trajectory import Review, Step
from moot.rules.values import Secret, read_exact

Fields = dict[str, Any]

_KINDS: dict[str, type[Event]] = {
    "context": ContextGiven,
    "user": Heard,
    "call": Proposed,
    "answer": Answered,
    "result": Returned,
    "note": Noted,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}
_SELDOM_GIVEN = ("unheard", "candidate")
_OF_A_STEP = (*(name for name in Review.model_fields if name != "lacking"), "approved", "status")


def fields_of(event: Event) -> Fields:
    fields: Fields = {"time": event.time and event.time.isoformat(), "event": _NAMES[type(event)]}
    fields |= {name: getattr(event, name) for name in _parts(type(event)) if name != "step"}
    fields |= {name: value for name in _SELDOM_GIVEN if (value := getattr(event, name, None))}
    if isinstance(event, Proposed):
        step = event.step
        fields["call"] = {"tool": step.tool, "args": step.args, "id": step.id}
        fields |= step.model_dump(include={*_OF_A_STEP})
        fields |= {"waiting": event.waits, "result" if step.sent else "told": step.text}
    if secrets := [str(leaf) for leaf in leaves(fields) if isinstance(leaf, Secret)]:
        fields["secrets"] = secrets
    return fields


def read_event(line: str) -> Any:
    """Whatever a guard could review, it can read back. Arguments lie two levels into a line, and
    may have any number that a check can read. Raises ValueError."""
    return read_exact(line, wrapping=2)


def event_from(fields: Fields) -> Event:
    """Raises KeyError, TypeError or ValueError for anything that `fields_of` did not give."""
    if secrets := fields.get("secrets"):
        fields = with_leaves(fields, lambda leaf: Secret(leaf) if leaf in secrets else leaf)
    kind = _KINDS[fields["event"]]
    if kind is Proposed:
        call = fields["call"]
        step = Step(tool=call["tool"], id=call["id"], **{name: fields[name] for name in _OF_A_STEP})
        text = fields["result" if step.sent else "told"]
        fields = fields | {"step": step.but(args={**call["args"]}, text=text)}
    time = datetime.fromisoformat(fields["time"]) if fields["time"] else None
    seldom = {name: fields[name] for name in _SELDOM_GIVEN if name in fields}
    return kind(*(fields[name] for name in _parts(kind)), time=time, **seldom)


def _parts(kind: type[Event]) -> tuple[str, ...]:
    """Its fields but for the time, and those that are seldom given."""
    return kind.__match_args__


def leaves(data: Any) -> Iterator[Any]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from leaves(item)
    else:
        yield data


def with_leaves(data: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(data, dict):
        return {key: with_leaves(item, change) for key, item in data.items()}
    return [with_leaves(item, change) for item in data] if isinstance(data, list) else change(data)
