"""What has been said and done so far, in the form that checks read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from moot.files.json import parse_json
from moot.files.yaml import YamlError, parse_yaml
from moot.records.trajectory import REPLY, Trajectory
from moot.rules.cel import readable


@dataclass
class Past:
    """A call that was sent. Its attributes are the fields that a check sees."""

    tool: str
    args: dict[str, Any]
    text: str
    status: str

    @classmethod
    def of(cls, tool: str, args: dict[str, Any], text: str, *, ok: bool) -> "Past":
        return cls(readable(tool), readable(args), readable(text), "ok" if ok else "failed")

    @cached_property
    def result(self) -> Any:
        return readable(parse_output(self.text))


def parse_output(text: str) -> Any:
    """A tool's output parsed where it is JSON, or a YAML list or map; otherwise None."""
    try:
        return parse_json(text)
    except ValueError:
        pass
    try:
        value = parse_yaml(text).value
    except YamlError:
        return None
    return value if isinstance(value, dict | list) else None


class History:
    """The user's messages and the calls that were sent. It only grows."""

    def __init__(self, user: Iterable[str] = (), attempts: Iterable[Past] = ()) -> None:
        self.user_messages = [readable(text) for text in user]
        self.attempts = list(attempts)
        self._views: dict[object, tuple[int, list[dict[str, Any]]]] = {}

    @classmethod
    def of(cls, trajectory: Trajectory) -> "History":
        history = cls(said.text for said in trajectory.user)
        for step in trajectory.steps:
            if step.sent:
                history.add(step.tool, step.args, step.text, ok=step.status == "ok")
        return history

    @property
    def user(self) -> str:
        return "\n".join(self.user_messages)

    def hear(self, text: str) -> None:
        self.user_messages.append(readable(text))

    def add(self, tool: str, args: dict[str, Any], text: str = "", *, ok: bool = True) -> None:
        self.attempts.append(Past.of(tool, args, text, ok=ok))

    def view(
        self, variable: str, sees: Callable[[str, str], bool], fields: tuple[str, ...]
    ) -> list[dict[str, Any]]:
        """`history`, `attempts` or `calls`, cut down to the tools and fields that a check reads."""
        done, rows = self._views.get((variable, sees), (0, []))
        for past in self.attempts[done:]:
            if belongs(past, variable) and sees(variable, past.tool):
                rows.append({name: getattr(past, name) for name in fields})
        self._views[variable, sees] = (len(self.attempts), rows)
        return rows


def belongs(past: Past, variable: str) -> bool:
    """`attempts` has every call, `history` those that succeeded, `calls` those but for replies."""
    if variable == "attempts":
        return True
    return past.status == "ok" and (variable == "history" or past.tool != REPLY)
