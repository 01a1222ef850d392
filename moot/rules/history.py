"""What has been said and done so far, in the form that checks read."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from moot.errors import InputError
from moot.records.events import (
    Answered,
    ContextGiven,
    Event,
    Heard,
    Proposed,
    Returned,
    as_sent,
    events_of,
)
from moot.records.trajectory import REPLY, Step, StepStatus, Trajectory
from moot.rules.cel import readable
from moot.rules.values import Unknown, data_of, parse_output, write_exact


@dataclass
class Past:
    """A call that was sent. Until its result comes back, it stands as one that failed."""

    tool: str
    args: dict[str, Any]
    output: Any
    """What came back: text, or plain data."""
    status: str
    time: datetime | None = None

    @classmethod
    def of(cls, tool: str, args: dict[str, Any], text: Any, *, ok: bool) -> "Past":
        return cls(readable(tool), readable(args), readable(text), "ok" if ok else "failed")

    @cached_property
    def text(self) -> Any:
        try:
            return text_of(self.output)
        except TypeError:
            return Unknown("a part of the result is masked")

    @cached_property
    def result(self) -> Any:
        return readable(parse_output(self.output)) if isinstance(self.output, str) else self.output


def text_of(output: Any) -> str:
    return output if isinstance(output, str) else "" if output is None else write_exact(output)


@dataclass
class _View:
    rows: list[dict[str, Any]] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    """Of each row's call among the attempts."""
    read: int = 0


class History:
    """The user's messages and the calls that were sent."""

    def __init__(self, user: str | Iterable[str] = (), attempts: Iterable[Past] = ()) -> None:
        self.user_messages: list[Any] = []
        self.attempts = list(attempts)
        self.context: dict[str, Any] | None = None
        self.waiting: dict[str, Proposed] = {}
        """The questions that nobody has answered, by key."""
        self.unreturned: dict[str, int] = {}
        """The place of each call whose result has not come back, by key."""
        self._heard: dict[str, int] = {}
        self._views: dict[object, _View] = {}
        for text in [user] if isinstance(user, str | Mapping) else user:
            self.take(Heard(users_words(text)))

    @classmethod
    def of(cls, trajectory: Trajectory) -> "History":
        history = cls()
        for event in events_of(trajectory):
            history.take(event)
        return history

    @property
    def user(self) -> Any:
        unknown = (text for text in self.user_messages if isinstance(text, Unknown))
        return next(unknown, None) or "\n".join(self.user_messages)

    def hear(self, text: str) -> None:
        self.take(Heard(users_words(text)))

    def add(self, tool: str, args: dict[str, Any], text: Any = "", *, ok: bool = True) -> None:
        """`text` is the result: text, or any JSON-like value."""
        if not isinstance(tool, str) or not isinstance(args, Mapping):
            raise InputError("A call in a history needs the tool's name and a dict of arguments.")
        try:
            self.attempts.append(Past.of(tool, data_of(args), data_of(text), ok=ok))
        except ValueError as error:
            raise InputError(f"The call to {tool} {error}.") from None

    def copy(self) -> "History":
        """What checks see now, which later events will not change."""
        copy = History((), self.attempts)
        copy.user_messages, copy.context = list(self.user_messages), self.context
        return copy

    def events(self) -> Iterator[Event]:
        """Events from which the same history is built."""
        yield from map(Heard, self.user_messages)
        for past in self.attempts:
            status: StepStatus = "ok" if past.status == "ok" else "failed"
            yield Proposed(
                Step(tool=past.tool, args=past.args, status=status, text=past.text), True
            )

    def take(self, event: Event) -> None:
        """The one place where an event changes what checks see."""
        match event:
            case Proposed(step, sent=True):
                self._send(event.key, step, event.time)
            case Proposed(key=key) if key and event.waits:
                self.waiting[key] = event
            case Answered(key) if key in self.waiting:
                step = self.waiting.pop(key).step
                if event.sent:
                    self._send(key, step.but(status=as_sent(step), text=""), event.time)
            case Returned(key) if key in self.unreturned:
                self._settle(self.unreturned.pop(key), event)
            case Heard(text, message) if message in self._heard:
                self.user_messages[self._heard[message]] = readable(text)
            case Heard(text, message):
                if message:
                    self._heard[message] = len(self.user_messages)
                self.user_messages.append(readable(text))
            case ContextGiven(context):
                self.context = context

    def view(
        self, variable: str, sees: Callable[[str, str], bool], fields: tuple[str, ...]
    ) -> list[dict[str, Any]]:
        """`history`, `attempts` or `calls`, cut down to the tools and fields that a check reads."""
        view = self._views.get((variable, sees)) or self._views.setdefault(
            (variable, sees), _View()
        )
        for n in range(view.read, len(self.attempts)):
            if belongs(past := self.attempts[n], variable) and sees(variable, past.tool):
                view.rows.append({name: getattr(past, name) for name in fields})
                view.places.append(n)
        view.read = len(self.attempts)
        return view.rows

    def _send(self, key: str, step: Step, time: datetime | None) -> None:
        if key and not step.sent:
            self.unreturned[key] = len(self.attempts)
        past = Past.of(step.tool, step.args, step.text if step.sent else "", ok=step.status == "ok")
        past.time = time
        self.attempts.append(past)

    def _settle(self, place: int, returned: Returned) -> None:
        sent, status = self.attempts[place], "ok" if returned.ok else "failed"
        self.attempts[place] = Past(
            sent.tool, sent.args, readable(returned.result), status, sent.time
        )
        for view in self._views.values():
            kept = bisect_left(view.places, place)
            del view.rows[kept:], view.places[kept:]
            view.read = min(view.read, place)


def users_words(text: object) -> str:
    if not isinstance(text, str):
        raise InputError(f"The user's words must be text, and this is a {type(text).__name__}.")
    return str(data_of(text))


def belongs(past: Past, variable: str) -> bool:
    """`attempts` has every call, `history` those that succeeded, `calls` those but for replies."""
    if variable == "attempts":
        return True
    return past.status == "ok" and (variable == "history" or past.tool != REPLY)
