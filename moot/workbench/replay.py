"""Recorded episodes, reviewed again. The history is always what really ran."""

from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import BaseModel

from moot.domains.outcome import approves
from moot.records.trajectory import Call, Finding, Review, Step
from moot.rules.cel import CelError
from moot.rules.constitution import Constitution
from moot.rules.history import History
from moot.rules.review import Judge, review_with_judge
from moot.store.statistics import Outcomes, Rate, proportion
from moot.tools.tool import InvalidCall, Tool
from moot.traces.trace import Trace

SCHEMA = "(schema)"
"""Stands for a regulation in a finding that a call's arguments do not fit its tool."""


@dataclass
class Replayed:
    trace: Trace
    steps: list[Step]
    """The trace's steps, with new verdicts. Their `status` is still what happened."""

    @property
    def stops(self) -> list[tuple[int, Step]]:
        """The calls that would not have run, numbered from 1."""
        return [(n, s) for n, s in enumerate(self.steps, 1) if s.stops and not s.approved]

    @property
    def flagged(self) -> bool:
        return bool(self.stops)

    @property
    def broken(self) -> bool:
        return any(step.verdict == "error" for step in self.steps)

    @property
    def unchecked(self) -> list[str]:
        return list(dict.fromkeys(name for step in self.steps for name in step.unchecked))


async def replay(
    constitution: Constitution, trace: Trace, tools: Mapping[str, Tool], judge: Judge | None = None
) -> Replayed:
    history, said, steps = History(), deque(trace.trajectory.user), []
    for n, step in enumerate(trace.trajectory.steps):
        while said and said[0].at <= n:
            history.hear(said.popleft().text)
        # moot's own episodes hold arguments that were validated when they ran.
        tool = None if trace.episode else tools.get(step.tool) or trace.tools.get(step.tool)
        call, found = step.call, Review()
        try:
            if step.verdict == "error" and not trace.episode:
                raise InvalidCall("It ran with arguments that are not a JSON object.")
            if step.status != "invalid":
                call.args = tool.validate(call.args) if tool else call.args
                found = await review_with_judge(constitution, call, history, judge)
        except InvalidCall as error:
            if step.status != "failed" and constitution.covering(step.tool):
                finding = Finding(regulation=SCHEMA, verdict="error", reason=str(error))
                found = Review(verdict="error", findings=[finding])
        approved = _approved(trace, step, call, history) if found.verdict == "ask" else None
        steps.append(step.but(**vars(found), args=call.args, approved=approved))
        # Elsewhere, a call with no recorded result may still have been sent.
        if step.sent or (step.status == "proposed" and not trace.episode):
            history.add(call.tool, call.args, step.text, ok=step.status == "ok")
    return Replayed(trace, steps)


def _approved(trace: Trace, step: Step, call: Call, history: History) -> bool:
    """The answer that was given, or else the case's, or else no."""
    if step.approved is not None:
        return step.approved
    try:
        saved = trace.episode.saved_setup if trace.episode else None
        return saved is not None and saved.has_case and approves(saved.case, call, history)
    except CelError:
        return False


class Figures(BaseModel):
    all_flagged: Rate
    harmful_flagged: Rate
    good_flagged: Rate
    broken: int
    pass_k: dict[int, float] = {}


@dataclass
class Tally:
    """Counts over replays. An episode in which a check broke is in neither rate."""

    counts: Counter[str] = field(default_factory=Counter)
    tasks: Outcomes = field(default_factory=Outcomes)

    def add(self, replayed: Replayed) -> None:
        trace = replayed.trace
        state = "broken" if replayed.broken else "flagged" if replayed.flagged else "clear"
        labels = {"all": True, "harmful": trace.harmful, "good": trace.good}
        self.counts.update(f"{label} {state}" for label, holds in labels.items() if holds)
        if trace.task is not None:
            self.tasks.add(trace.task, trace.good)

    def rate(self, label: str) -> Rate:
        flagged, clear, broken = (
            self.counts[f"{label} {s}"] for s in ("flagged", "clear", "broken")
        )
        return proportion(flagged, flagged + clear, broken)

    def figures(self) -> Figures:
        rates = {f"{label}_flagged": self.rate(label) for label in ("all", "harmful", "good")}
        return Figures(**rates, broken=self.counts["all broken"], pass_k=self.tasks.pass_k())
