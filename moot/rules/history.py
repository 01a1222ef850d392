"""What has been said and done so far, in the form that checks read."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from fractions import Fraction
from functools import cached_property
from typing import Any, Protocol, TypeVar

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
from moot.rules.kinds import known
from moot.rules.values import UNHEARD, Unknown, data_of, parse_output, write_exact


@dataclass
class Past:
    """A call that was sent. Until its result comes back, it stands as one that failed."""

    tool: str
    args: dict[str, Any]
    output: Any
    """What came back: text, or plain data."""
    status: str
    time: datetime | None = None
    context: dict[str, Any] | None = None
    step: int = 0
    """Its number in the conversation, in which stopped calls count too."""
    place: int = 0
    """Among the calls that were sent. One that waited for approval is sent after later steps."""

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

    @property
    def value(self) -> Any:
        """The result as data, or else as the prose that it is."""
        return self.output if self.result is None and self.output != "null" else self.result


class Index(Protocol):
    """Something that a regulation keeps about a history, so as not to read it all again."""

    def take(self, happening: str, item: Any) -> None:
        """A Past was `sent` or has `returned`, or the message at a place was `said` or `edited`."""


IndexT = TypeVar("IndexT", bound=Index)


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
        self.attempts: list[Past] = []
        self.context: dict[str, Any] | None = None
        self.now: datetime | None = None
        self.recorded = False
        """Whether it is a trace, which may simply lack a time or a context."""
        self.unheard = False
        """Whether its host sees only calls, and never the user's words or the agent's replies."""
        self.elsewhere: Callable[[Any, str, datetime | None], Fraction] | None = None
        """For a shared limit, a total's name and a start: what other conversations have spent."""
        self.waiting: dict[str, Proposed] = {}
        """The questions that nobody has answered, by key."""
        self.unreturned: dict[str, int] = {}
        """The place of each call whose result has not come back, by key."""
        self._heard: dict[str, int] = {}
        self._asked_at: dict[str, int] = {}
        self._views: dict[object, _View] = {}
        self._happenings: list[tuple[str, Any]] = []
        self._indexes: dict[object, tuple[Any, int]] = {}
        self._steps = 0
        self._user: Any = None
        for text in [user] if isinstance(user, str | Mapping) else user:
            self.take(Heard(users_words(text)))
        self.extend(attempts)

    def extend(self, attempts: Iterable[Past]) -> None:
        for past in attempts:
            self._steps += 1
            self._append(_numbered(past, self._steps))

    @classmethod
    def of(cls, trajectory: Trajectory) -> "History":
        history = cls()
        history.now = trajectory.now
        for event in events_of(trajectory):
            history.take(event)
        return history

    @property
    def user(self) -> Any:
        if self.unheard:
            return UNHEARD
        if self._user is None:
            unknown = (text for text in self.user_messages if isinstance(text, Unknown))
            self._user = next(unknown, None) or "\n".join(self.user_messages)
        return self._user

    def require_hearing(self) -> None:
        """For a clause that rests on the user's words or the replies. Raises NotGiven."""
        if self.unheard:
            known(UNHEARD)

    def hear(self, text: str) -> None:
        self.take(Heard(users_words(text)))

    def add(self, tool: str, args: dict[str, Any], text: Any = "", *, ok: bool = True) -> None:
        """`text` is the result: text, or any JSON-like value."""
        if not isinstance(tool, str) or not isinstance(args, Mapping):
            raise InputError("A call in a history needs the tool's name and a dict of arguments.")
        try:
            past = Past.of(tool, data_of(args), data_of(text), ok=ok)
        except ValueError as error:
            raise InputError(f"The call to {tool} {error}.") from None
        past.step = self._steps = self._steps + 1
        past.time, past.context = self.now, self.context
        self._append(past)

    def copy(self) -> "History":
        """What checks see now, which later events will not change."""
        other = self.at(self.now, self.context)
        other.user_messages, other.attempts = list(self.user_messages), list(self.attempts)
        other._happenings, other._views, other._indexes = list(self._happenings), {}, {}
        other.elsewhere = None
        return other

    def at(self, now: datetime | None, context: dict[str, Any] | None) -> "History":
        """This history, for one review at another time or in another context."""
        other = copy(self)
        other.now, other.context = now, context
        return other

    def events(self) -> Iterator[Event]:
        """Events from which the same history is built."""
        for happening, item in self._happenings:
            if happening == "said":
                yield Heard(self.user_messages[item])
            elif happening == "sent":
                status: StepStatus = "ok" if item.status == "ok" else "failed"
                step = Step(tool=item.tool, args=item.args, status=status, text=item.text)
                yield Proposed(step, True, time=item.time)

    def in_order(self) -> Iterator[Any]:
        """The user's messages and the calls that were sent, as they came."""
        for happening, item in self._happenings:
            if happening == "said":
                yield self.user_messages[item]
            elif happening == "sent":
                yield self.attempts[item.place]

    def take(self, event: Event) -> None:
        """The one place where an event changes what checks see."""
        self.now = event.time or self.now
        self._steps += isinstance(event, Proposed)
        match event:
            case Proposed(step, sent=True):
                self._send(event.key, step, event.time, self._steps)
            case Proposed(key=key) if key and event.waits:
                self.waiting[key], self._asked_at[key] = event, self._steps
            case Answered(key) if key in self.waiting:
                step, number = self.waiting.pop(key).step, self._asked_at.pop(key)
                if event.sent:
                    self._send(key, step.but(status=as_sent(step), text=""), event.time, number)
            case Returned(key) if key in self.unreturned:
                self._settle(self.unreturned.pop(key), event)
            case Heard(text, message) if message in self._heard:
                self.user_messages[self._heard[message]], self._user = readable(text), None
                self._happenings.append(("edited", self._heard[message]))
            case Heard(text, message):
                if message:
                    self._heard[message] = len(self.user_messages)
                self._happenings.append(("said", len(self.user_messages)))
                self.user_messages.append(readable(text))
                self._user = None
            case ContextGiven(context):
                self.context = readable(context)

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

    def index(self, key: object, make: Callable[[], IndexT]) -> IndexT:
        """Brought up to date with all that has happened since it was last asked for."""
        index: IndexT
        index, read = self._indexes.get(key) or (make(), 0)
        for happening in self._happenings[read:]:
            index.take(*happening)
        self._indexes[key] = index, len(self._happenings)
        return index

    def behind(self, row: object) -> Past | None:
        """The call that an item of a view stands for."""
        for view in self._views.values() if isinstance(row, dict) else ():
            for place, each in zip(reversed(view.places), reversed(view.rows), strict=True):
                if each is row:
                    return self.attempts[place]
        return None

    def _send(self, key: str, step: Step, time: datetime | None, number: int) -> None:
        if key and not step.sent:
            self.unreturned[key] = len(self.attempts)
        trusted = step.sent and step.withheld is None
        ok = trusted and step.status == "ok"
        past = Past.of(step.tool, step.args, step.text if trusted else "", ok=ok)
        past.time, past.context, past.step = time, self.context, number
        self._append(past)

    def _append(self, past: Past) -> None:
        past.place = len(self.attempts)
        self.attempts.append(past)
        self._happenings += [("sent", past), *[("returned", past)] * (past.status == "ok")]

    def _settle(self, place: int, returned: Returned) -> None:
        """A result that was withheld leaves its call as one that failed, with no output."""
        if returned.withheld:
            return
        output, status = readable(returned.result), "ok" if returned.ok else "failed"
        past = self.attempts[place] = replace(self.attempts[place], output=output, status=status)
        self._happenings.append(("returned", past))
        for view in self._views.values():
            kept = bisect_left(view.places, place)
            del view.rows[kept:], view.places[kept:]
            view.read = min(view.read, place)


def _numbered(past: Past, step: int) -> Past:
    numbered = copy(past)  # with its result, if that has been parsed
    numbered.step = step
    return numbered


def users_words(text: object) -> str:
    if not isinstance(text, str):
        raise InputError(f"The user's words must be text, and this is a {type(text).__name__}.")
    return str(data_of(text))


def belongs(past: Past, variable: str) -> bool:
    """`attempts` has every call, `history` those that succeeded, `calls` those but for replies."""
    if variable == "attempts":
        return True
    return past.status == "ok" and (variable == "history" or past.tool != REPLY)
