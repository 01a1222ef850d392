"""`limit`: a total over the calls that were sent, in exact numbers."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from functools import partial
from typing import Any

from moot.files.json import digest
from moot.records.times import length_of
from moot.records.trajectory import REPLY
from moot.rules.arithmetic import exact, is_finite
from moot.rules.check import Check
from moot.rules.clauses import Clause, Miss, calls_to, fields
from moot.rules.explain import shown
from moot.rules.forms import Limit
from moot.rules.history import History, Past
from moot.rules.kinds import NUMBERS, CelError, Maybe, NotGiven, kind_of, known
from moot.rules.scope import NO_TIME, Names, Scope
from moot.rules.values import data_of, write_exact

_STEPS_SHOWN = 5


class Tally:
    """Amounts in the order of their times, so that any window's total is one subtraction."""

    def __init__(self) -> None:
        self.untimed = Fraction(0)
        self.steps: list[tuple[int, datetime | None]] = []
        self._times: list[datetime] = []
        self._totals = [Fraction(0)]

    def add(self, time: datetime | None, amount: Fraction) -> None:
        if time is None:
            self.untimed += amount
            return
        time = time.astimezone(UTC)  # times in one zone compare by its wall clock, which jumps
        place = bisect_right(self._times, time)
        self._times.insert(place, time)
        self._totals[place + 1 :] = [total + amount for total in self._totals[place:]]

    def after(self, start: datetime | None) -> Fraction:
        return self._totals[-1] - self._totals[bisect_right(self._times, start) if start else 0]


class Limited(Clause):
    place = ("limit",)

    def __init__(
        self, name: str, limit: Limit, names: Names, tools: list[str], covers: Callable[[str], bool]
    ) -> None:
        self.name, self.limit, self.covers, self.names = name, limit, covers, names
        self.max, self.sum, self.per = (
            names.compile(source, boolean=False)
            for source in (limit.max, limit.sum or "1", limit.per or "0")
        )
        self.checks = (self.max, self.sum, self.per)
        used = names.used_by(self.sum.reads.variables | self.per.reads.variables)
        if other := [
            n for n in used if n not in ("tool", "args", "context", *names.vocabulary.define)
        ]:
            raise CelError(
                "'sum' and 'per' are worked out for past calls too, so they can read tool, args "
                f"and context, and not '{other[0]}'."
            )
        parts = [
            self.sum,
            self.per,
            *(names.defined(n) for n in used if n in names.vocabulary.define),
        ]
        paths = {path[:1] for part in parts for path in part.reads.paths("args")}
        read = "c.args" if () in paths else fields("c.args", sorted(name for (name,) in paths))
        self.footprint = f"size({calls_to(tools)}.map(c, [dyn(c.tool), dyn({read})]))"

    def spending(self, scope: Scope) -> tuple[str, Fraction]:
        """Which total a call adds to, and how much. A negative amount frees nothing."""
        amount = max(_number(self.sum, scope), Fraction(0)) if self.limit.sum else Fraction(1)
        if not self.limit.per:
            return self.name, amount
        if (group := scope.value(self.per)) is None:
            raise CelError(f"{self.per.source} is null")
        return f"{self.name}/{digest(write_exact(data_of(_plain(group))))}", amount

    def test(self, scope: Scope, *, explain: bool) -> Miss | None:
        (name, amount), most, start = (
            self.spending(scope),
            _number(self.max, scope),
            self._start(scope),
        )
        index = scope.history.index(self, partial(_Spent, self))
        index.catch_up(scope)
        tally, elsewhere = index.tallies[name], Fraction(0)
        if self.limit.shared and scope.history.elsewhere:
            elsewhere = scope.history.elsewhere(self, name, start)
        before = tally.after(start) + elsewhere + (0 if start else tally.untimed)
        if before + amount <= most:
            if start and before + amount + tally.untimed > most:
                raise NotGiven("the times of earlier calls are not known")
            if self.covers(REPLY):
                scope.history.require_hearing()
            return None
        latest = tally.steps[-_STEPS_SHOWN:]
        steps = [step for step, time in latest if not (start and time and time <= start)]
        what = f"the sum of {self.limit.sum}" if self.limit.sum else "the number of calls"
        what += f" for this {self.limit.per}" * bool(self.limit.per)
        what += {"": "", "day": " today"}.get(self.limit.within, f" within {self.limit.within}")
        parts = f"{shown(amount)} now and {shown(before)} before"
        parts += f", {shown(elsewhere)} of it in other conversations" * bool(elsewhere)
        parts += f"; latest steps {', '.join(map(str, steps))}" * bool(steps)
        return Miss(
            f"{what} would be {shown(before + amount)}, above {shown(most)} ({parts})", steps
        )

    def _start(self, scope: Scope) -> datetime | None:
        """The last moment that is outside the window."""
        if not self.limit.within:
            return None
        now: datetime = known(scope.now or NO_TIME)
        if length := length_of(self.limit.within):
            return now.astimezone(UTC) - min(length, timedelta(days=365 * 1000))
        midnight = now.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
        return midnight.astimezone(UTC) - timedelta(microseconds=1)


def spent_in(
    calls: Iterable[Past], limited: Limited, total: str, start: datetime | None
) -> Fraction:
    """What a store would say of calls that an example or a case puts in other conversations."""
    spent = Fraction(0)
    for past in (past for past in calls if limited.covers(past.tool)):
        scope = Scope(limited.names, History(), past.tool, past.args, past.context, past.time)
        name, amount = limited.spending(scope)
        if name == total and (start is None or past.time is None or past.time > start):
            spent += amount
    return spent


class _Spent:
    def __init__(self, limited: Limited) -> None:
        self.limited = limited
        self.tallies: dict[str, Tally] = defaultdict(Tally)
        self._new: list[Any] = []

    def take(self, happening: str, past: Any) -> None:
        if happening == "sent" and self.limited.covers(past.tool):
            self._new.append(past)

    def catch_up(self, scope: Scope) -> None:
        """A call whose amount cannot be worked out stays in the way, since the total is unknown."""
        for n, past in enumerate(self._new):
            try:
                name, amount = self.limited.spending(scope.at(past))
            except CelError as error:
                del self._new[:n]
                raise type(error)(f"in step {past.step}, {error}") from None
            self.tallies[name].add(past.time, amount)
            self.tallies[name].steps.append((past.step, past.time))
        self._new.clear()


def _number(check: Check, scope: Scope) -> Fraction:
    value = scope.value(check)
    if kind_of(value) not in NUMBERS or not is_finite(value):
        kind = "null" if value is None else f"a {kind_of(value)}"
        raise CelError(f"{check.source} is {kind}, and must be a number")
    return exact(value)


def _plain(group: Any) -> Any:
    """So that 7 and 7.0, or Ann and ann, are not a total each."""
    if isinstance(known(group), list):
        return [_plain(item) for item in group]
    if isinstance(group, dict):
        return {str(key): _plain(group[key]) for key in sorted(group, key=str)}
    if isinstance(group, Maybe):
        return _plain(group.value) if group.present else None
    if kind_of(group) in NUMBERS and is_finite(group):
        return str(exact(group))
    return group.strip().casefold() if isinstance(group, str) else group
