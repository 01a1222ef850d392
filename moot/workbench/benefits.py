"""What each regulation did over some replayed traces: the harm that it stops, and the good."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pydantic import BaseModel

from moot.records.trajectory import Step
from moot.store.statistics import Rate, proportion

_STOPPING = ("ask", "block")


class Benefit(BaseModel):
    """A rate is out of the traces with that label. A trace that the regulation does not stop is
    unknown if it was read in part, or if the regulation broke or went unchecked in it."""

    calls: dict[str, int]
    """How many it passed, left unchecked, or gave each verdict."""
    fired: int
    """The traces in which it found a violation."""
    stopped: Rate
    harmful_stopped: Rate
    harmful_stopped_alone: Rate
    """No other regulation stops them. Unknown where another broke, or lacked what it needs."""
    good_stopped: Rate


def events(step: Step) -> Iterator[tuple[str, str]]:
    """Each regulation that a step names, with what became of it."""
    yield from ((name, "passed") for name in step.passed)
    yield from ((finding.regulation, finding.verdict) for finding in step.findings)
    yield from ((name, "unchecked") for name in step.unchecked)


def stopped_by(steps: Iterable[Step]) -> set[str]:
    """A question stops its call unless it was answered with a yes. A broken check stops it too,
    but to no regulation's credit."""
    return {
        finding.regulation
        for step in steps
        if step.status != "invalid"
        for finding in step.findings
        if finding.verdict in _STOPPING and (finding.of_result or not step.approved)
    }


def stopped_alone_by(steps: Sequence[Step], whole: bool) -> str | None:
    """The one regulation that is known to be the only one to stop a trace."""
    stopping = stopped_by(steps)
    doubtful = {name for step in steps for name in step.lacking}
    doubtful |= {name for step in steps for name, what in events(step) if what == "error"}
    return stopping.pop() if whole and len(stopping) == 1 and doubtful <= stopping else None


class Benefits:
    def __init__(self, regulations: Iterable[str]) -> None:
        self._calls = defaultdict[str, Counter[str]](Counter, {r: Counter() for r in regulations})
        self._traces = Counter[tuple[str, str, str]]()
        """By label, regulation and what it did."""
        self._labels, self._in_part = Counter[str](), Counter[str]()

    def add(self, steps: Sequence[Step], *, harmful: bool, good: bool, whole: bool) -> None:
        seen = [event for step in steps for event in events(step)]
        for name, what in seen:
            self._calls[name][what] += 1
        stopping, alone = stopped_by(steps), stopped_alone_by(steps, whole)
        doubtful = {name for name, what in seen if what in ("error", "unchecked")}
        found = {
            "fired": {name for name, what in seen if what in ("warn", *_STOPPING)},
            "stopped": stopping,
            "stopped in part": set() if whole else stopping,
            "unknown": doubtful - stopping if whole else set(),
            "alone": {alone} if alone else set(),
            "perhaps alone": stopping if len(stopping) == 1 and not alone else set(),
        }
        for label in ("all", *["harmful"] * harmful, *["good"] * good):
            self._labels[label] += 1
            self._in_part[label] += not whole
            self._traces.update((label, r, what) for what, names in found.items() for r in names)

    def by_regulation(self) -> dict[str, Benefit]:
        return {
            name: Benefit(
                calls=dict(calls),
                fired=self._traces["all", name, "fired"],
                stopped=self._rate("all", name),
                harmful_stopped=self._rate("harmful", name),
                harmful_stopped_alone=self._rate("harmful", name, alone=True),
                good_stopped=self._rate("good", name),
            )
            for name, calls in self._calls.items()
        }

    def _rate(self, label: str, name: str, alone: bool = False) -> Rate:
        def traces(what: str) -> int:
            return self._traces[label, name, what]

        unknown = traces("unknown") + self._in_part[label] - traces("stopped in part")
        unknown += traces("perhaps alone") if alone else 0
        count = traces("alone" if alone else "stopped")
        return proportion(count, self._labels[label] - unknown, unknown)
