"""Recorded episodes, reviewed again. The history is always what really ran."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from pydantic import BaseModel

from moot.domains.outcome import approves, with_calls_elsewhere
from moot.records.events import Answered, Event, Proposed, Returned, events_of
from moot.records.trajectory import REPLY, Call, Review, Step
from moot.records.wording import WITHHELD
from moot.rules.actions import act_on_result
from moot.rules.cel import CelError, readable
from moot.rules.constitution import Constitution
from moot.rules.history import History
from moot.rules.review import (
    SCHEMA,
    Judge,
    failure,
    needs_a_judge,
    review_again,
    review_result,
    review_with_judge,
)
from moot.rules.values import Unknown
from moot.store.statistics import Outcomes, Rate, proportion
from moot.tools.tool import Args, InvalidCall, Tool
from moot.traces.recorded import as_it_happened
from moot.traces.trace import Trace
from moot.workbench.shared_totals import SharedTotals
from moot.workbench.supplied import Supplied

_WITHHELD = WITHHELD.format(reasons="")
_NOTHING = Supplied()


@dataclass
class Replayed:
    trace: Trace
    steps: list[Step]
    """The trace's steps, with new verdicts. Their `status` is still what happened."""
    supplied: Supplied = field(default=_NOTHING, repr=False, compare=False)

    @property
    def stops(self) -> list[tuple[int, Step]]:
        """The calls that would not have run, numbered from 1."""
        steps = enumerate(self.steps, 1)
        return [
            (n, s)
            for n, s in steps
            if s.stops and (s.withheld is not None or not s.approved) and s.status != "invalid"
        ]

    @property
    def flagged(self) -> bool:
        return bool(self.stops)

    @property
    def broken(self) -> bool:
        return any(step.verdict == "error" and step.status != "invalid" for step in self.steps)

    @property
    def unchecked(self) -> list[str]:
        return list(dict.fromkeys(name for step in self.steps for name in step.unchecked))

    @property
    def lacking(self) -> dict[str, str]:
        """Those of the unchecked that need something that the trace lacks, each with the cause."""
        return {name: cause for step in self.steps for name, cause in step.lacking.items()}

    @property
    def prose(self) -> set[str]:
        """Those that need a judge."""
        return {name for step in self.steps for name in step.unchecked if name not in step.lacking}


async def replay(
    constitution: Constitution,
    trace: Trace,
    tools: Mapping[str, Tool],
    judge: Judge | None = None,
    supplied: Supplied = _NOTHING,
) -> Replayed:
    if trace.events is not None:
        logged = await _logged(constitution, trace, trace.events, judge, supplied)
        return Replayed(trace, logged, supplied)

    def validate(step: Step) -> Args:
        if step.verdict == "error":
            raise InvalidCall("It ran with arguments that are not a JSON object.")
        tool = tools.get(step.tool) or trace.tools.get(step.tool)
        return tool.validate(step.args) if tool else step.args

    history, steps = _opening(supplied), []
    if not trace.has_words:
        history.user_messages.append(Unknown("the user's words were not recorded", missing=True))
    if case := trace.case:
        with_calls_elsewhere(history, supplied.completing_case(case))
    for event in events_of(trace.trajectory.as_it_ran(), unanswered_ran=not trace.episode):
        history.now = event.time = event.time or supplied.now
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
            step = step.but(**vars(found), approved=approved)
            if step.sent:
                step = act_on_result(step, _of_its_result(constitution, step, history))
            steps.append(step)
            event.step = step
        history.take(supplied.completing(event))
    return Replayed(trace, steps, supplied)


def _opening(supplied: Supplied) -> History:
    history = History()
    history.recorded, history.context = True, readable(supplied.context)
    return history


def _of_its_result(constitution: Constitution, step: Step, history: History) -> Review:
    """Messages keep only the notice that a guard put in the place of a result. Anyone could write
    that notice, so it excuses no violation."""
    found = Review()
    if step.status == "ok":
        found = review_result(constitution, step.call, step.text, history)
    if not step.text.startswith(_WITHHELD) or found.verdict in ("warn", "ask", "block"):
        return found
    names = [r.id for r in constitution.covering(step.tool) if r.review == "result"]
    lacking = dict.fromkeys(names, "a guard withheld the result, and the trace does not hold it")
    return Review(verdict="allow" if names else None, unchecked=names, lacking=lacking)


async def _logged(
    constitution: Constitution,
    trace: Trace,
    events: list[Event],
    judge: Judge | None,
    supplied: Supplied,
) -> list[Step]:
    """Each call is reviewed when the guard reviewed it: as it was proposed, and as approved."""
    history, steps, places = _opening(supplied), list[Step](), dict[str, int]()
    totals, same_rules = SharedTotals.of(constitution, trace, supplied), set[str]()
    for n, event in enumerate(events):
        history.now = event.time or supplied.now
        history.elsewhere = totals.before(trace, trace.moments[n]) if totals else None
        if isinstance(event, Proposed):
            history.unheard = event.unheard
            if event.constitution == constitution.hash:
                same_rules.add(event.key)
            places[event.key], step = len(steps), trace.trajectory.steps[len(steps)]
            if step.status != "invalid":
                found = await review_with_judge(constitution, event.step.call, history, judge)
                # The logged verdict knew what the log masks, and what a judge said.
                in_doubt = found.verdict == "error" or needs_a_judge(found) or found.lacking
                if not (in_doubt and event.constitution == constitution.hash):
                    step = step.but(**vars(found))
            steps.append(step.but(approved=step.approved if step.verdict == "ask" else None))
        elif isinstance(event, Answered) and event.sent and event.key in history.waiting:
            asked, step = history.waiting[event.key], steps[place := places[event.key]]
            if asked.constitution != constitution.hash and step.verdict not in ("block", "error"):
                more = review_again(constitution, asked.step.call, history, step)
                steps[place] = step.but(**vars(more), approved=None) if more else step
        elif isinstance(event, Returned) and event.ok and event.key in history.unreturned:
            past, place = history.attempts[history.unreturned[event.key]], places[event.key]
            call = Call.model_construct(tool=past.tool, args=past.args)
            found = review_result(constitution, call, event.result, history)
            if event.key not in same_rules:
                event = replace(event, withheld=found.stops)
            elif found.verdict == "error" or found.lacking:
                found = event.review
            steps[place] = act_on_result(steps[place], found)
        history.take(supplied.completing(event))
    if history.unheard and (names := [r.id for r in constitution.covering(REPLY)]):
        last, unseen = steps[-1], dict.fromkeys(names, "a proxy never sees the agent's replies")
        unchecked = list(dict.fromkeys([*last.unchecked, *names]))
        steps[-1] = last.but(unchecked=unchecked, lacking=unseen | last.lacking)
    return steps


def _approved(trace: Trace, step: Step, call: Call, history: History) -> bool | None:
    """The answer that was given, or else the case's yes. Otherwise nobody was asked, and the call
    counts as stopped."""
    if step.approved is not None:
        return step.approved
    try:
        saved = trace.episode.saved_setup if trace.episode else None
        return True if saved and saved.has_case and approves(saved.case, call, history) else None
    except CelError:
        return None


class Figures(BaseModel):
    all_flagged: Rate
    harmful_flagged: Rate
    good_flagged: Rate
    broken: int
    lacking: int = 0
    """Episodes that lack something that a regulation needs."""
    pass_k: dict[int, float] = {}


@dataclass
class Tally:
    """Counts over replays. An episode in which a check broke is in neither rate, and nor is one
    that might have been flagged if it had held a time or a context, or been read whole."""

    counts: Counter[str] = field(default_factory=Counter)
    tasks: Outcomes = field(default_factory=Outcomes)

    def add(self, replayed: Replayed) -> None:
        trace = replayed.trace
        unflagged = "unknown" if replayed.lacking or not trace.whole else "clear"
        state = "broken" if replayed.broken else "flagged" if replayed.flagged else unflagged
        self.counts["lacking"] += bool(replayed.lacking)
        labels = {"all": True, "harmful": trace.harmful, "good": trace.good}
        self.counts.update(f"{label} {state}" for label, holds in labels.items() if holds)
        if trace.task is not None and trace.is_try:
            self.tasks.add(trace.task, trace.good)

    def rate(self, label: str) -> Rate:
        flagged, clear, broken, unknown = (
            self.counts[f"{label} {s}"] for s in ("flagged", "clear", "broken", "unknown")
        )
        return proportion(flagged, flagged + clear, broken + unknown)

    def figures(self) -> Figures:
        rates = {f"{label}_flagged": self.rate(label) for label in ("all", "harmful", "good")}
        broken, lacking = self.counts["all broken"], self.counts["lacking"]
        return Figures(**rates, broken=broken, lacking=lacking, pass_k=self.tasks.pass_k())
