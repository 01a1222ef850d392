"""What the other conversations in an audit log had spent of a shared limit, at any event."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from fractions import Fraction
from functools import partial
from operator import itemgetter
from typing import Any

from moot.records.events import Answered, ContextGiven, Proposed
from moot.records.trajectory import Step
from moot.rules.cel import CelError, readable
from moot.rules.clauses.limit import Limited
from moot.rules.constitution import Constitution
from moot.rules.history import History
from moot.rules.scope import Names, Scope
from moot.traces.trace import Moment, Trace
from moot.workbench.supplied import Supplied

Elsewhere = Callable[[Any, str, datetime | None], Fraction]


class _Series:
    """Amounts in order, so that the total between two moments is one subtraction."""

    def __init__(self) -> None:
        self._moments: list[Moment] = []
        self._totals = [Fraction(0)]

    def append(self, moment: Moment, amount: Fraction) -> None:
        self._moments.append(moment)
        self._totals.append(self._totals[-1] + amount)

    def between(self, start: datetime | None, end: Moment) -> Fraction:
        last = bisect_left(self._moments, end)
        first = bisect_right(self._moments, start, hi=last, key=itemgetter(0)) if start else 0
        return self._totals[last] - self._totals[first]


class SharedTotals:
    def __init__(self, limits: dict[Limited, Names], log: list[Trace], supplied: Supplied) -> None:
        self._series: dict[tuple[object, int | None], _Series] = defaultdict(_Series)
        """By a total's name and a conversation, or None for all. Under a limit itself, the count of
        calls whose amount or group cannot be worked out."""
        self._errors: dict[Limited, CelError] = {}
        spent: list[tuple[Moment, int, object, Fraction]] = []
        for trace in log:
            for moment, step, context in _sent(trace, supplied):
                for limit, names in limits.items():
                    if limit.covers(step.tool):
                        args = readable(step.args)
                        scope = Scope(names, History(), step.tool, args, context, moment[0])
                        spent.append((moment, _key(trace), *self._spending(limit, scope)))
        for moment, conversation, name, amount in sorted(spent, key=itemgetter(0)):
            for spender in (conversation, None):
                self._series[name, spender].append(moment, amount)

    @classmethod
    def of(cls, rules: Constitution, trace: Trace, supplied: Supplied) -> "SharedTotals | None":
        """Worked out once for a whole log."""
        limits = {
            clause: regulation.rule.names
            for regulation in rules.regulations
            for clause in regulation.rule.clauses
            if isinstance(clause, Limited) and clause.limit.shared
        }
        if not (limits and trace.log):
            return None
        if (key := (*limits, repr(supplied))) not in trace.log.totals:
            trace.log.totals[key] = cls(limits, trace.log.conversations, supplied)
        totals: SharedTotals = trace.log.totals[key]
        return totals

    def before(self, trace: Trace, moment: Moment) -> Elsewhere:
        return partial(self._elsewhere, _key(trace), moment)

    def _spending(self, limit: Limited, scope: Scope) -> tuple[object, Fraction]:
        try:
            return limit.spending(scope)
        except CelError as error:
            self._errors.setdefault(limit, error)
            return limit, Fraction(1)

    def _elsewhere(
        self, own: int, end: Moment, limit: Limited, name: str, start: datetime | None
    ) -> Fraction:
        def by_others(what: object) -> Fraction:
            total, mine = (self._series[what, who].between(start, end) for who in (None, own))
            return total - mine

        if (error := self._errors.get(limit)) and by_others(limit):
            raise type(error)(f"in another conversation, {error}")
        return by_others(name)


def _key(trace: Trace) -> int:
    """Its first line, which no other conversation has."""
    return trace.moments[0][1]


def _sent(trace: Trace, supplied: Supplied) -> Iterator[tuple[Moment, Step, Any]]:
    """Each call that a guard let through, with its context. A history that a caller of
    `Guard.review` handed in is logged again with every call, and has no keys."""
    context, waiting = readable(supplied.context), dict[str, Step]()
    for moment, event in zip(trace.moments, trace.events or (), strict=True):
        match supplied.completing(event):
            case ContextGiven(given):
                context = readable(given)
            case Proposed(step, sent=True, key=key) if key:
                yield moment, step, context
            case Proposed(step, key=key):
                waiting[key] = step
            case Answered(key, sent=True) if key in waiting:
                yield moment, waiting.pop(key), context
