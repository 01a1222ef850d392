"""One span, in the terms that every format of spans shares."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from moot.rules.values import read_exact

Kind = Literal["model", "tool", "agent", "aside", "events", "unrecorded", "other"]
"""An `aside` is a guardrail or an evaluator. `events` are messages logged apart from their span.
`unrecorded` is a model call whose content the format leaves out, whatever the settings."""


@dataclass
class Span:
    trace: str
    id: str
    parent: str = ""
    kind: Kind = "other"
    name: str = ""
    """Of a tool's span, the tool's."""
    start: datetime | None = None
    end: datetime | None = None
    conversation: str = ""
    given: Any = None
    """A model's messages, a tool's arguments or an agent's request. None if not recorded."""
    gave: Any = None
    """A model's or an agent's answer, or a tool's result. None if not recorded."""
    error: str | None = None
    call_id: str = ""
    model: str = ""
    tools: list[Any] = field(default_factory=list)
    """The definitions that a model was offered."""
    context: dict[str, Any] | None = None
    may_be_tool: bool = False
    """It is a tool's span if a model was offered, or called, a tool of its name."""
    needs: tuple[str, ...] = ()
    """The ids of spans that it says are in its trace."""
    title: str = ""
    """What to call its trace, where there is something better than its id."""
    setting: str = ""
    """What turns the recording of content on, as the end of a sentence."""
    fault: str = ""
    """Why its conversation cannot be read."""
    cut_short: bool = False
    """Other spans of its trace may have been lost, which has been reported."""
    of_the_guard: bool = False
    """It is marked as one of moot's verdicts, or as a call of its judge."""
    ruling: tuple[str, str, bool] | None = None
    """Of a verdict that was in force: the call's tool, its id, and whether it could go ahead."""
    source: str = field(default="", compare=False)
    line: int | None = field(default=None, compare=False)


def decoded(value: Any) -> Any:
    """Attributes hold JSON as text, and some exporters encode it twice."""
    inner = value
    with suppress(ValueError, RecursionError):
        while isinstance(inner, str) and inner.lstrip().startswith(("{", "[", '"')):
            inner = read_exact(inner)
    return inner if isinstance(inner, dict | list) else value


def fields_of(value: Any) -> dict[str, Any]:
    return found if isinstance(found := decoded(value), dict) else {}


def list_of(value: Any) -> list[Any]:
    return [*map(decoded, found)] if isinstance(found := decoded(value), list) else []


def first(fields: dict[str, Any], *keys: str) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)
