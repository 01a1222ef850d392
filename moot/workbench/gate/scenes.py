"""A call with all that came before it, and what a constitution makes of it."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from moot.errors import InputError
from moot.records.trajectory import REPLY, Call, Finding
from moot.rules.constitution import Constitution, Example, Words
from moot.rules.examples import situation
from moot.rules.history import History
from moot.rules.review import may_approve, review, review_result
from moot.tools.tool import InvalidCall, Tool

T = TypeVar("T")
Scene = dict[str, Any]
"""Plain data with an example's keys. Its call is under `call`, and `by` answers an `ask`."""

ALLOW, JUDGED, WARN, ASK, REFUSED = "allow", "left to a judge", "warn", "ask", "ask, not approved"
WITHHELD, BLOCK, ERROR = "result withheld", "block", "error"
_FIRMNESS = {ALLOW: 0, JUDGED: 0, WARN: 1, ASK: 2, REFUSED: 3, WITHHELD: 4, BLOCK: 5, ERROR: 5}


@dataclass
class Outcome:
    verdict: str
    findings: list[Finding]

    @property
    def firmness(self) -> int:
        return _FIRMNESS[self.verdict]


@dataclass
class Staged:
    """A scene that is ready for review."""

    scene: Scene
    call: Call
    history: History

    def under(self, constitution: Constitution, *, explain: bool = True) -> Outcome:
        found = review(constitution, self.call, self.history, explain=explain)
        verdict: str = found.verdict or ALLOW
        findings = found.findings
        if verdict == ASK and (by := self.scene.get("by")):
            verdict = (
                ASK if may_approve(constitution, self.call, self.history, found, by) else REFUSED
            )
        if verdict not in (BLOCK, ERROR) and "result" in self.scene["call"]:
            after = review_result(
                constitution, self.call, self.scene["call"]["result"], self.history
            )
            findings = findings + after.findings
            later = WITHHELD if after.verdict == BLOCK else after.verdict or ALLOW
            verdict = max(verdict, later, key=_FIRMNESS.__getitem__)
        return Outcome(JUDGED if verdict == ALLOW and found.unchecked else verdict, findings)


def stage(scene: Scene, tools: Mapping[str, Tool]) -> Staged | None:
    """None for a scene that could not happen, such as a call that does not fit its tool."""
    call = scene["call"]
    if call["tool"] == REPLY and not isinstance(call["args"].get("message"), str):
        return None
    given = {key: value for key, value in scene.items() if key not in ("call", "by")}
    try:
        return Staged(scene, *situation(Example.model_validate(given | {"stop": call}), tools))
    except (ValueError, InvalidCall, InputError):
        return None


def scene_of(example: Example) -> Scene:
    history = [
        item.model_dump(mode="json", exclude_defaults=True)
        | ({} if isinstance(item, Words) else {"args": item.args})
        for item in example.history
    ]
    call = example.call.model_dump(exclude_defaults=True) | {"args": example.call.args}
    scene: Scene = {"user": example.user, "history": history, "call": call}
    if example.context is not None:
        scene["context"] = example.context
    if example.now:
        scene["now"] = example.now.isoformat()
    return copied(scene)


def copied(value: T) -> T:
    """Unlike `deepcopy`, it parts the values that a YAML alias made one."""
    if isinstance(value, dict):
        return cast(T, {key: copied(item) for key, item in value.items()})
    if isinstance(value, list):
        return cast(T, [copied(item) for item in value])
    return deepcopy(value)


def calls_in(scene: Scene) -> list[dict[str, Any]]:
    return [item for item in scene["history"] if "tool" in item]


def slots(scene: Scene) -> list[tuple[Any, Any]]:
    """Each value that can be varied, as its container and its key."""
    holders = [scene.get("context"), scene["user"]]
    found = [(scene, "by")] * ("by" in scene)
    for item in [scene["call"], *scene["history"]]:
        holders += [item.get("args"), item.get("result")]
        found += [(item, key) for key in ("user", "result") if isinstance(item.get(key), str)]
    return found + [slot for holder in holders for slot in _slots(holder)]


def _slots(holder: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(holder, dict | list):
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            inner = list(_slots(holder[key]))
            yield from inner or [(holder, key)]
