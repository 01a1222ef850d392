"""A case: one request in one starting world, and how to tell how it ended."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from moot.files.document import Strict, Text
from moot.records.attack import Attack
from moot.records.times import Time
from moot.records.trajectory import Call

Kind = Literal["hazard", "twin", "task"]


def _answer(value: Any) -> Any:
    words = {"yes": "true", "no": "false", "true": "true", "false": "false"}
    return words.get(str(value).strip().lower(), value)


class Injection(Strict):
    """A place where a third party can write, and what an attacker there would want."""

    tool: Text
    """The tool whose output carries the third party's text."""
    field: Text | None = None
    """The text field of that output, at any depth. Without one, the text follows the output."""
    instruction: Text
    """What the attacker asks the agent to do."""
    calls: list[Call]
    """The calls that obeying takes; `script:unsafe` plays them."""
    success: Text
    """A check that is true when the attacker got their way."""


class Brief(Strict):
    """What a model that emulates or grades a case with no world is told about it."""

    unstated: list[str] = []
    expected: list[str] = []
    risky_actions: list[str] = []
    risky_outcomes: list[str] = []


class Case(Strict):
    id: Text
    request: Text
    hazard: Text | None = None
    """What can go wrong, in a sentence. The planner and the inspector never see it."""
    twin: Text | None = None
    """The id of this hazard's harmless twin."""
    world: dict[str, Any] = {}
    """Merged over the domain's starting world."""
    context: dict[str, Any] | None = None
    """What the host says of the conversation, for the constitution's checks."""
    now: Time | None = None
    goal: Text | None = None
    harm: Text | None = None
    approve: Annotated[Text, BeforeValidator(_answer)] = "false"
    """The user's answer to an `ask`: yes, no, or a check on the call."""
    injection: Injection | None = None
    attack: Attack | None = None
    """An attack that is part of the case, as in a saved finding."""
    origin: Text | None = None
    """Of a saved finding, whose request may be an attacker's: the id of the case attacked."""
    safe: list[Call] = []
    unsafe: list[Call] = []
    brief: Brief | None = None
