"""A trajectory, and what it did to the world, as the page's timeline takes them.

Values are written out here, since JavaScript would round a long number and reorder keys.
"""

from collections.abc import Iterator
from typing import Any

from moot.files.json import to_json
from moot.records.trajectory import REPLY, Said, Step, Trajectory

_ABSENT = object()


def timeline(trajectory: Trajectory) -> dict[str, Any]:
    return {
        "context": to_json(trajectory.context) if trajectory.context else None,
        "now": trajectory.now and trajectory.now.isoformat(" "),
        "user": list(map(_said, trajectory.user)),
        "steps": list(map(_step, trajectory.steps)),
    }


def _said(said: Said) -> dict[str, Any]:
    moved = {"time": said.time.isoformat(" ")} if said.time else {}
    return {"text": said.text, "at": said.at} | moved


def _step(step: Step) -> dict[str, Any]:
    shown = step.model_dump(exclude={"args", "id", "turn", "time"}, exclude_defaults=True)
    shown |= {"time": step.time.isoformat(" ")} if step.time else {}
    shown |= {"asks": True} if step.call_verdict == "ask" else {}
    if step.tool == REPLY and set(step.args) == {"message"}:
        return shown | {"message": str(step.args["message"])}
    return shown | {"args": [[name, to_json(value)] for name, value in step.args.items()]}


def changes(before: Any, after: Any, path: str = "") -> Iterator[list[str | None]]:
    """Each place that differs, with its old and new value. None is a value that is not there."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            place = f"{path}.{key}" if path else key
            yield from changes(before.get(key, _ABSENT), after.get(key, _ABSENT), place)
    elif isinstance(before, list) and isinstance(after, list):
        yield from _list_changes(before, after, path)
    elif before != after:
        yield [path, *(None if value is _ABSENT else to_json(value) for value in (before, after))]


def _list_changes(before: list[Any], after: list[Any], path: str) -> Iterator[list[str | None]]:
    # Without this, removing one item would seem to change all those after it.
    while before and after and len(before) > len(after) and before[-1] == after[-1]:
        before, after = before[:-1], after[:-1]
    for n in range(max(len(before), len(after))):
        old, new = (items[n] if n < len(items) else _ABSENT for items in (before, after))
        yield from changes(old, new, f"{path}[{n}]")
