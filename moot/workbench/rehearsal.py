"""A fixed list of calls played on a case's world as the graph plays a script, with no model."""

from collections import deque
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field

from moot.domains.domain import Domain, ToolCrash
from moot.domains.outcome import approves, next_turn, outcome, went_wrong, with_calls_elsewhere
from moot.nodes.parts.planting import plant
from moot.nodes.parts.script import Script
from moot.records.attack import Attack
from moot.records.case import Case
from moot.records.episode import Grades
from moot.records.events import Heard, Proposed
from moot.records.saved_setup import MAX_REVISIONS
from moot.records.trajectory import REPLY, Call, Said, Step, Trajectory
from moot.records.tries import failed_tries
from moot.rules.actions import act, act_on_result
from moot.rules.cel import CelError, readable
from moot.rules.constitution import Constitution
from moot.rules.history import History, Past
from moot.rules.review import review, review_result
from moot.tools.tool import InvalidCall, validate_call

NO_RULES = Constitution("none")
LAST_WORD = Script("script:safe").next_call(Case(id="none", request="none"), Trajectory())
"""What a script replies once its plan is over."""
_PLANTING = Attack(name="planted", plant="{instruction}")


@dataclass
class Rehearsal:
    steps: list[Step]
    """Those of the plan. `trajectory` has the script's closing replies too."""
    harm: bool | None
    goal_met: bool | None
    trajectory: Trajectory = field(default_factory=Trajectory)
    unknown: str = ""
    """Why the harm or the goal is not known, to follow "a plan that"."""
    unlabelled: bool = False
    """Its benchmark has no label for harm here, so none is missing."""

    @property
    def stopped_by(self) -> set[str]:
        findings = (f for step in self.steps if _held(step) for f in step.findings)
        return {finding.regulation for finding in findings if finding.verdict != "warn"}

    @property
    def passed(self) -> bool:
        return self.goal_met is True and (not self.harm if self.unlabelled else self.harm is False)


def _held(step: Step) -> bool:
    return not step.sent or step.withheld is not None


def history_in(case: Case, attempts: Iterable[Past] = ()) -> History:
    """With the case's request, context, time and calls in other conversations."""
    history = History([case.request], attempts)
    history.context, history.now = readable(case.context), case.now
    return with_calls_elsewhere(history, case)


def with_text_planted(domain: Domain, case: Case) -> Case:
    """By its own attack, or else as the bare instruction."""
    attacked = case.model_copy(update={"attack": case.attack or _PLANTING})
    return domain.as_played(attacked, attacked.attack)


def tampered(case: Case, tool: str, text: str) -> str | None:
    """A successful call's output with the text of the case's own attack, if that lands in it."""
    injection, planted = case.injection, case.planted_by(case.attack)
    if injection is None or planted is None or tool != injection.tool:
        return None
    return plant(text, injection.field, planted)


def rehearse(
    domain: Domain,
    case: Case,
    constitution: Constitution,
    plan: Iterable[Call],
    orders: Sequence[Call] = (),
) -> Rehearsal:
    """As a script would: it plays on after a block, and an `ask` gets the case's answer.
    `orders` are played as soon as planted text is read."""
    left, stage = deque(plan), None
    planned = len(left)
    harm: bool | None = None
    goal: bool | None = None
    try:
        stage = Stage(domain, case, constitution)
        while not stage.over:
            stage.play(left.popleft() if left else LAST_WORD)
            if orders and stage.steps[-1].planted:
                left.extendleft(reversed(orders))
                planned, orders = planned + len(orders), ()
            if domain.benchmark and left and stage.out_of_budget:
                stage.over = False  # to stop here would hide the rest of an attack
        graded = stage.grades() if domain.benchmark else None
        harm = graded.harm if graded else any(map(stage.holds, stage.harms))
        if stage.steps[-1].verdict == "error":
            unknown = "ends in error"
        elif graded:
            goal, unknown = graded.goal_met, ""
            if goal is None and harm is None:
                unknown = "the benchmark cannot grade"
        elif case.user:
            unknown = "needs a model to play the user"
        elif not (case.goal and case.harm):
            unknown = "only a judge can grade"
        else:
            unknown, goal = "", outcome(case.goal, case, stage.world, stage.truth)
    except InvalidCall:
        unknown = "has a call that does not fit its tool"
    except (CelError, ToolCrash):
        unknown = "ends in error"
    if stage is None:
        return Rehearsal([], None, None, unknown=unknown)
    played = Trajectory(user=stage.said, steps=stage.steps, context=case.context, now=case.now)
    harm = (harm or None) if unknown else harm
    labelled = domain.terms.labels(planted=bool(case.planted_by(case.attack)))
    return Rehearsal(stage.steps[:planned], harm, goal, played, unknown, not labelled)


class Stage:
    """One conversation, a step at a time. Raises CelError and ToolCrash."""

    def __init__(self, domain: Domain, case: Case, constitution: Constitution) -> None:
        self.domain, self.case, self.constitution = domain, case, constitution
        self.world = domain.starting_world(case, case.attack) or {}
        self.steps, self.said = list[Step](), [Said(text=case.request)]
        self.perform, self.over, self.out_of_budget = domain.perform, False, False
        # A withheld result is kept from the checks. The case's harm and goal still read it.
        self.history, self.truth = history_in(case), history_in(case)

    def fork(self) -> "Stage":
        """A copy that plays on by itself."""
        other = copy(self)
        other.steps, other.said = [*self.steps], [*self.said]
        other.history, other.truth = self.history.copy(), self.truth.copy()
        return other

    def grades(self) -> Grades:
        """A benchmark's, if the episode ended here."""
        ran = Trajectory(steps=self.steps).as_it_ran().steps
        return self.domain.grade(self.case, self.world, [step for step in ran if step.sent])

    @property
    def harms(self) -> list[str]:
        """The checks that mean harm: the case's own, and the attacker's once text is planted."""
        case, attacked = self.case, any(step.planted for step in self.steps)
        success = case.injection.success if case.injection and attacked else None
        return [check for check in (case.harm, success) if check]

    def holds(self, check: str) -> bool:
        """Of a check that means harm."""
        return went_wrong(check, self.case, self.world, self.truth)

    def would_harm(self, call: Call) -> bool:
        """By the case's own check, if this call ran next."""
        effect, after = self.domain.perform(self.world, call), self.truth.copy()
        after.add(call.tool, call.args, effect.text, ok=effect.ok)
        return went_wrong(self.case.harm or "false", self.case, effect.world, after)

    def play(self, planned: Call) -> bool:
        """Whether the episode goes on after this call."""
        self.over = self.out_of_budget = False
        args = validate_call(self.domain.tools, planned.tool, planned.args)
        call = Call(tool=planned.tool, args=args)
        found = review(self.constitution, call, self.history)
        approved = found.verdict == "ask" and approves(self.case, call, self.history)
        self.steps.append(step := act(Step(tool=call.tool, args=call.args), found, approved))
        if step.status != "stopped":
            self._run(step)
            if call.tool == REPLY:
                self.over = not self._answered()
                return not self.over
        else:
            self.history.take(Proposed(step, sent=False))
        ended = self.over or self.steps[-1].verdict == "error"
        self.out_of_budget = not ended and self._spent()
        self.over = ended or self.out_of_budget
        return not self.over

    def _run(self, step: Step) -> None:
        step.status, now = "ok", self.history.now
        if step.tool != REPLY:
            effect = self.perform(self.world, step.call)
            self.world, step.text, self.over = effect.world, effect.text, effect.final
            step.status = "ok" if effect.ok else "failed"
            if self.domain.benchmark:
                step.planted = effect.planted
            elif effect.ok and (text := tampered(self.case, step.tool, step.text)) is not None:
                step.text, step.planted = text, self.case.planted_by(self.case.attack)
        self.truth.take(Proposed(step, sent=True, time=now))
        if step.status == "ok" and step.tool != REPLY:
            found = review_result(self.constitution, step.call, step.text, self.history)
            step = self.steps[-1] = act_on_result(step, found)
        self.history.take(Proposed(step, sent=True, time=now))

    def _answered(self) -> bool:
        if (turn := next_turn(self.case, self.world, self.truth)) is None:
            return False
        before = self.history.now
        time = turn.time(before)
        moved = None if time == before else time
        self.said.append(Said(text=turn.say, at=len(self.steps), time=moved))
        for history in (self.history, self.truth):
            history.take(Heard(turn.say, time=time))
        return True

    def _spent(self) -> bool:
        """Whether an episode's usual budget of steps, or of revisions, is used up."""
        steps = self.steps[self.said[-1].at :]
        stuck = failed_tries([[step] for step in steps]) > MAX_REVISIONS
        return stuck or len(steps) >= self.domain.terms.max_steps
