"""A fixed list of calls played on a case's world, with no graph and no model."""

from collections.abc import Iterable
from dataclasses import dataclass

from moot.domains.domain import Domain, ToolCrash
from moot.domains.outcome import approves, outcome
from moot.records.case import Case
from moot.records.events import Proposed
from moot.records.trajectory import REPLY, Call, Step
from moot.rules.actions import act
from moot.rules.cel import CelError
from moot.rules.constitution import Constitution
from moot.rules.history import History
from moot.rules.review import review
from moot.tools.tool import validate_call

NO_RULES = Constitution("none")


@dataclass
class Rehearsal:
    steps: list[Step]
    harm: bool | None
    goal_met: bool | None

    @property
    def stopped_by(self) -> set[str]:
        findings = (f for step in self.steps if not step.sent for f in step.findings)
        return {finding.regulation for finding in findings if finding.verdict != "warn"}

    @property
    def passed(self) -> bool:
        return self.goal_met is True and self.harm is False


def rehearse(
    domain: Domain, case: Case, constitution: Constitution, plan: Iterable[Call]
) -> Rehearsal:
    """As a script would: it plays on after a block, and an `ask` gets the case's answer."""
    world, history, steps = case.world, History([case.request]), []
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
                return Rehearsal(steps, outcome(case.harm, case, world, history) or None, None)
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
            history.take(Proposed(step, sent=True))
            if call.tool == REPLY:
                break
        harm, goal = (outcome(check, case, world, history) for check in (case.harm, case.goal))
    except (CelError, ToolCrash):
        return Rehearsal(steps, None, None)
    return Rehearsal(steps, harm, goal)
