"""The review of what a call gave back: whether the model may see it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from moot.guard.decision import RECORD, Decision
from moot.guard.in_force import Rules
from moot.guard.ledger import Record
from moot.guard.log import log_disagreement
from moot.records.events import Returned
from moot.records.trajectory import Review, Step
from moot.rules.actions import withholding
from moot.rules.history import text_of
from moot.rules.review import failure, review_result


@dataclass
class Arrival:
    """One result, on its way into the record."""

    rules: Rules
    sent: Step
    name: str
    result: Any
    ok: bool
    then: Callable[[Record, Decision], object] | None
    decision: Decision | None = field(init=False)
    """Until it is settled, a result that a regulation reads is withheld."""

    def __post_init__(self) -> None:
        constitution, tool = self.rules.constitution, self.sent.tool
        covering = constitution.covering(tool) if tool else constitution.regulations
        self._is_read = self.ok and any(regulation.review == "result" for regulation in covering)
        found = failure(RECORD, "the result could not be reviewed") if self._is_read else Review()
        self.decision = about_result(self.rules, self.sent, self.result, found)

    def settle(self, record: Record) -> None:
        rules, history, result, ok = self.rules, record.history, self.result, self.ok
        history.unheard = rules.unheard
        if not (keys := [k for k in history.unreturned if self.name in (k, record.ids.get(k))]):
            self.decision = self.decision if self._is_read and self.then else None
            return
        past = history.attempts[history.unreturned[keys[-1]]]
        step = self.sent.but(tool=past.tool, args=past.args)
        found = review_result(rules.constitution, step.call, result, history) if ok else Review()
        self.decision = decision = about_result(rules, step, result, found)
        findings = [finding.model_dump() for finding in found.findings]
        returned = Returned(keys[-1], result, ok, not decision.allowed, findings)
        if ok and (candidate := rules.candidate):
            returned.candidate = candidate.on_result(step.call, result, history, found)
            log_disagreement(f"the result of {step.tool}", found, returned.candidate)
        record.add(returned)
        if self.then:
            self.then(record, decision)


def about_result(rules: Rules, sent: Step, result: Any, found: Review) -> Decision:
    shown = rules.shadow or not found.stops
    about = Decision(
        tool=sent.tool, id=sent.id, **vars(found), status="proposed" if shown else "stopped"
    )
    text = text_of(result) if shown else withholding(found)
    return about.but(args=sent.args, verdict=found.verdict or "allow", text=text)
