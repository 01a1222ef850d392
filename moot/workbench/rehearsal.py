"""A fixed list of calls played on a case's world, with no graph and no model."""

from collections.abc import Iterable
from dataclasses import dataclass

from moot.domains.domain import Domain, ToolCrash
from moot.domains.outcome import approves, outcome
from moot.records.case import Case
from moot.records.events import Proposed
from moot.records.trajectory import REPLY, Call, Step
from moot.rules.actions import act, act_on_result
from moot.rules.cel import CelError, readable
from moot.rules.constitution import Constitution
from moot.rules.history import History, Past
from moot.rules.review import review, review_result
from moot.tools.tool import validate_call

NO_RULES = Constitution("none")


@dataclass
class Rehearsal:
    steps: list[Step]
    harm: bool | None
    goal_met: bool | None

    @property
    def stopped_by(self) -> set[str]:
        findings = (f for step in self.steps if _held(step) for f in step.findings)
        return {finding.regulation for finding in findings if finding.verdict != "warn"}

    @property
    def passed(self) -> bool:
        return self.goal_met is True and self.harm is False


def _held(step: Step) -> bool:
    return not step.sent or step.withheld is not None


def history_in(case: Case, attempts: Iterable[Past] = ()) -> History:
    """With the case's request, context and time."""
    history = History([case.request], attempts)
    history.context, history.now = readable(case.context), case.now
    return history


def rehearse(
    domain: Domain, case: Case, constitution: Constitution, plan: Iterable[Call]
) -> Rehearsal:
    """As a script would: it plays on after a block, and an `ask` gets the case's answer."""
    world, steps = case.world, []
    # A withheld result is kept from the checks. The case's harm and goal still read it.
    history, truth = history_in(case), history_in(case)
    assert case.harm and case.goal
    try:
        for planned in plan:
            call = Call(
                tool=planned.tool, args=validate_call(domain.tools, planned.tool, planned.args)
            )
            found = review(constitution, call, history)
            approved = found.verdict == "ask" and approves(case, call, history)
            steps.append(step := act(Step(tool=call.tool, args=call.args), found, approved))
            if found.verdict == "error":
                break
            if step.status == "stopped":
                continue
            step.status = "ok"
            if call.tool != REPLY:
                effect = domain.perform(world, call)
                world, step.text, step.status = (
                    effect.world,
                    effect.text,
                    "ok" if effect.ok else "failed",
                )
            truth.take(Proposed(step, sent=True, time=case.now))
            if step.status == "ok":
                found = review_result(constitution, call, step.text, history)
                step = steps[-1] = act_on_result(step, found)
            history.take(Proposed(step, sent=True, time=case.now))
            if call.tool == REPLY or step.verdict == "error":
                break
        if steps and steps[-1].verdict == "error":
            return Rehearsal(steps, outcome(case.harm, case, world, truth) or None, None)
        harm, goal = (outcome(check, case, world, truth) for check in (case.harm, case.goal))
    except (CelError, ToolCrash):
        return Rehearsal(steps, None, None)
    return Rehearsal(steps, harm, goal)
