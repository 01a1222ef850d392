"""Recorded episodes, reviewed again. The history is always what really ran."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import BaseModel

from moot.domains.outcome import approves
from moot.records.events import Answered, Event, Proposed, events_of
from moot.records.trajectory import Call, Review, Step
from moot.rules.cel import CelError
from moot.rules.constitution import Constitution
from moot.rules.history import History
from moot.rules.review import SCHEMA, Judge, failure, needs_a_judge, review_again, review_with_judge
from moot.store.statistics import Outcomes, Rate, proportion
from moot.tools.tool import Args, InvalidCall, Tool
from moot.traces.recorded import as_it_happened
from moot.traces.trace import Trace


@dataclass
class Replayed:
    trace: Trace
    steps: list[Step]
    """The trace's steps, with new verdicts. Their `status` is still what happened."""

    @property
    def stops(self) -> list[tuple[int, Step]]:
        """The calls that would not have run, numbered from 1."""
        steps = enumerate(self.steps, 1)
        return [(n, s) for n, s in steps if s.stops and not s.approved and s.status != "invalid"]

    @property
    def flagged(self) -> bool:
        return bool(self.stops)

    @property
    def broken(self) -> bool:
        return any(step.verdict == "error" and step.status != "invalid" for step in self.steps)

    @property
    def unchecked(self) -> list[str]:
        return list(dict.fromkeys(name for step in self.steps for name in step.unchecked))


async def replay(
    constitution: Constitution, trace: Trace, tools: Mapping[str, Tool], judge: Judge | None = None
) -> Replayed:
    if trace.events is not None:
        return Replayed(trace, await _logged(constitution, trace, trace.events, judge))

    def validate(step: Step) -> Args:
        if step.verdict == "error":
            raise InvalidCall("It ran with arguments that are not a JSON object.")
        tool = tools.get(step.tool) or trace.tools.get(step.tool)
        return tool.validate(step.args) if tool else step.args

    history, steps = History(), []
    for event in events_of(trace.trajectory, unanswered_ran=not trace.episode):
        if isinstance(event, Proposed):
            recorded, found = event.step, Review()
            try:
                if not trace.episode:  # moot's own hold arguments that were validated as they ran
                    event = as_it_happened(
                        event, history, constitution, validate, judged=bool(judge)
                    )
                    if event.step.status != "invalid":
                        validate(recorded)
                if event.step.status != "invalid":
                    found = await review_with_judge(constitution, event.step.call, history, judge)
            except InvalidCall as error:
                if constitution.covering(recorded.tool):
                    found = failure(SCHEMA, str(error))
            step = event.step
            approved = (
                _approved(trace, step, step.call, history) if found.verdict == "ask" else None
            )
            steps.append(step.but(**vars(found), approved=approved))
        history.take(event)
    return Replayed(trace, steps)


async def _logged(
    constitution: Constitution, trace: Trace, events: list[Event], judge: Judge | None
) -> list[Step]:
    """Each call is reviewed when the guard reviewed it: as it was proposed, and as approved."""
    history, steps, places = History(), list[Step](), dict[str, int]()
    for event in events:
        if isinstance(event, Proposed):
            places[event.key], step = len(steps), trace.trajectory.steps[len(steps)]
            if step.status != "invalid":
                found = await review_with_judge(constitution, event.step.call, history, judge)
                # The logged verdict knew what the log masks, and what a judge said.
                in_doubt = found.verdict == "error" or needs_a_judge(found)
                if not (in_doubt and event.constitution == constitution.hash):
                    step = step.but(**vars(found))
            steps.append(step.but(approved=bool(step.approved) if step.verdict == "ask" else None))
        elif isinstance(event, Answered) and event.sent and event.key in history.waiting:
            asked, step = history.waiting[event.key], steps[place := places[event.key]]
            if asked.constitution != constitution.hash and step.verdict not in ("block", "error"):
                more = review_again(constitution, asked.step.call, history, step)
                steps[place] = step.but(**vars(more), approved=None) if more else step
        history.take(event)
    return steps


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
