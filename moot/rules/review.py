"""The one function that reviews a proposed call, for episodes, replay, searches and guards."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Protocol

from moot.records.trajectory import SEVERITY, Call, Finding, Review
from moot.rules.cel import CelError, readable
from moot.rules.clauses.limit import Limited
from moot.rules.constitution import Constitution, Regulation
from moot.rules.history import History, Past
from moot.rules.kinds import NotGiven
from moot.rules.rule import Answer, Rule
from moot.rules.scope import Names, Scope
from moot.rules.values import UNHEARD

SCHEMA = "(schema)"
"""Stands for a regulation in a finding that a call's arguments do not fit its tool."""


class JudgeError(Exception):
    """The judge gave no verdict that can be used."""


@dataclass(frozen=True)
class Violation:
    regulation: str
    evidence: str
    reason: str


class Judge(Protocol):
    async def __call__(
        self, regulations: Sequence[Regulation], call: Call, history: History
    ) -> list[Violation]:
        """Which of the prose regulations the call would violate. Raises JudgeError."""


class _Scopes(dict[Names, Scope]):
    """Regulations with one vocabulary share its values."""

    def __init__(self, call: Call, history: History, **values: Any) -> None:
        self.call, self.history, self.given = call, history, values
        self.tool, self.args = readable(call.tool), readable(call.args)

    def __missing__(self, names: Names) -> Scope:
        history = self.history
        scope = Scope(names, history, self.tool, self.args, history.context, history.now)
        scope.values |= self.given
        return self.setdefault(names, scope)


def review(
    constitution: Constitution, call: Call, history: History, *, explain: bool = True
) -> Review:
    """Evaluate every check that covers the call. Prose regulations come back as unchecked."""
    covering = (r for r in constitution.covering(call.tool) if r.review == "call")
    return _review(covering, _Scopes(call, history), explain)


def review_result(constitution: Constitution, call: Call, output: Any, history: History) -> Review:
    """For what a call that succeeded gave back. The verdict is None if no regulation reads it."""
    if not (covering := [r for r in constitution.covering(call.tool) if r.review == "result"]):
        return Review()
    result = Past.of(call.tool, {}, output, ok=True).value
    return _review(covering, _Scopes(call, history, result=result), explain=True)


def _review(regulations: Iterable[Regulation], scopes: _Scopes, explain: bool) -> Review:
    findings, passed, unchecked, lacking = [], [], [], {}
    for regulation in regulations:
        rule, name = regulation.rule, regulation.id
        answer = rule.test(scope := scopes[rule.names], explain=explain)
        unheard = [e for e in answer.errors if isinstance(e, NotGiven) and str(e) == UNHEARD.cause]
        failed = [error for error in answer.errors if error not in unheard]
        # A recorded run may simply not say. Anywhere else, the host had to.
        unsaid = [e for e in failed if isinstance(e, NotGiven) and scopes.history.recorded]
        errors = [error for error in failed if error not in unsaid]
        if answer.misses and (regulation.enforce == "block" or not errors):
            findings.append(_missed(regulation, rule, answer, scope))
        elif errors:
            findings.append(_broken(name, f"its check could not be evaluated: {errors[0]}"))
        elif unheard:
            findings.append(_left_to_a_person(regulation))
        elif answer.applies and not rule.clauses and not unsaid:
            unchecked.append(name)
        elif not unsaid:
            passed.append(name)
        if unsaid and not (answer.misses and regulation.enforce == "block") and not errors:
            unchecked.append(name)
            lacking[name] = str(unsaid[0])
    return _conclude(findings, passed, unchecked, lacking)


async def review_with_judge(
    constitution: Constitution, call: Call, history: History, judge: Judge | None
) -> Review:
    """`review`, and then the judge on the prose, unless the call is already ruled out."""
    checked = review(constitution, call, history)
    if judge is None or not (prose := [constitution.by_id[name] for name in _prose(checked)]):
        return checked
    if not needs_a_judge(checked):
        return with_prose(checked, Review(), ruled_out=True)
    try:
        violations = {found.regulation: found for found in await judge(prose, call, history)}
    except JudgeError as error:
        failed = [_broken(regulation.id, f"the judge failed: {error}") for regulation in prose]
        return _conclude(
            checked.findings + failed, checked.passed, checked.unchecked, checked.lacking
        )
    findings = [_judged(r, violations[r.id]) for r in prose if r.id in violations]
    passed = [r.id for r in prose if r.id not in violations]
    return with_prose(checked, Review(findings=findings, passed=passed))


def needs_a_judge(checked: Review) -> bool:
    return bool(_prose(checked)) and checked.verdict not in ("block", "error")


def with_prose(checked: Review, judged: Review, *, ruled_out: bool = False) -> Review:
    """The checks' review, with what a judge made of the prose. Prose that a judge was spared
    because the call was `ruled_out` already is not unchecked."""
    prose = _prose(checked)
    findings = [finding for finding in judged.findings if finding.regulation in prose]
    passed = [name for name in judged.passed if name in prose]
    settled = (
        prose if ruled_out else [*passed, *(f.regulation for f in findings if f.verdict != "error")]
    )
    unchecked = [name for name in checked.unchecked if name not in settled]
    return _conclude(
        checked.findings + findings, checked.passed + passed, unchecked, checked.lacking
    )


def review_again(
    constitution: Constitution,
    call: Call,
    history: History,
    asked: Review,
    judged: Review | None = None,
) -> Review | None:
    """Other calls may be sent while a question waits. If the call now needs more than the approval
    that was asked for, this is why. A judge's verdict stands, so that it cannot undo an answer,
    unless the prose has been edited and so `judged` anew."""
    now = review(constitution, call, history)
    if judged is not None:
        now = with_prose(now, judged)
    covered = {(f.regulation, "ask") for f in asked.findings if f.verdict == "ask"}
    if all(f.verdict == "warn" or (f.regulation, f.verdict) in covered for f in now.findings):
        return None
    return now if judged is not None else with_prose(now, asked)


def may_approve(
    constitution: Constitution, call: Call, history: History, asked: Review, by: str | None
) -> bool:
    """Whether every regulation that asks accepts this person's yes."""
    scopes, names = (
        _Scopes(call, history, by=by),
        [f.regulation for f in asked.findings if f.verdict == "ask"],
    )
    rules = [constitution.by_id[name].rule for name in names if name in constitution.by_id]
    try:
        return all(by and scopes[r.names].holds(r.approver) for r in rules if r.approver)
    except CelError:
        return False


def shared_spending(
    constitution: Constitution, call: Call, history: History
) -> Iterator[tuple[Limited, str, Fraction]]:
    """What a call that is sent adds to each total that other conversations share."""
    scopes = _Scopes(call, history)
    for regulation in constitution.covering(call.tool):
        for clause in regulation.rule.clauses:
            if isinstance(clause, Limited) and clause.limit.shared:
                with suppress(CelError):  # `when` let it by, and it has no amount
                    yield clause, *clause.spending(scopes[regulation.rule.names])


def beyond_a_history(constitution: Constitution, tool: str, found: Review) -> Review:
    """For a caller that keeps the history itself. Nothing here sees the result of its call, or
    what other conversations have spent."""
    covering = constitution.covering(tool)
    shared = [r.id for r in covering if r.limit and r.limit.shared and r.id in found.passed]
    found.passed = [name for name in found.passed if name not in shared]
    found.unchecked += [*shared, *(r.id for r in covering if r.review == "result")]
    return found


def failure(regulation: str, reason: str) -> Review:
    """For a call that could not be reviewed at all."""
    return Review(verdict="error", findings=[_broken(regulation, reason)])


def _prose(checked: Review) -> list[str]:
    return [name for name in checked.unchecked if name not in checked.lacking]


def _missed(regulation: Regulation, rule: Rule, answer: Answer, scope: Scope) -> Finding:
    """A clause's own way out is told too, unless the remedy says it. A look-up is always named."""
    hints = [m.remedy for m in answer.misses if m.remedy]
    if regulation.remedy:
        look_ups = [hint for hint in hints if hint.startswith("Call ")]
        hints = [hint for hint in look_ups if hint.split()[1] not in regulation.remedy]
    told = rule.quoting(regulation.remedy, scope) or regulation.text
    steps = {step for miss in answer.misses for step in miss.steps}
    if rule.when:
        steps.update(scope.steps_behind(rule.when.reads.variables))
    return Finding(
        regulation=regulation.id,
        verdict=regulation.enforce,
        reason=" ".join(dict.fromkeys([told, *hints])),
        why="\n".join(dict.fromkeys(miss.why for miss in answer.misses)),
        steps=sorted(steps),
    )


def _left_to_a_person(regulation: Regulation) -> Finding:
    """A warning stops nothing either way, and nobody can be asked about a result."""
    asks = regulation.enforce != "warn" and regulation.review == "call"
    return Finding(
        regulation=regulation.id,
        verdict="ask" if asks else regulation.enforce,
        reason=regulation.text,
        why=f"it cannot be checked, since {UNHEARD.cause}",
    )


def _judged(regulation: Regulation, judged: Violation) -> Finding:
    return Finding(
        regulation=regulation.id,
        verdict=regulation.enforce,
        reason=f"{judged.reason} {regulation.remedy or regulation.text}",
        evidence=judged.evidence,
        why=f'{judged.reason} The judge quotes "{judged.evidence}".',
    )


def _broken(regulation: str, reason: str) -> Finding:
    return Finding(regulation=regulation, verdict="error", reason=reason, why=reason)


def _conclude(
    findings: list[Finding], passed: list[str], unchecked: list[str], lacking: dict[str, str]
) -> Review:
    verdict = max((f.verdict for f in findings), key=SEVERITY.index, default=SEVERITY[0])
    return Review(
        verdict=verdict, findings=findings, passed=passed, unchecked=unchecked, lacking=lacking
    )
