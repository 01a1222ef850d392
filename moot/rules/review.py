"""The one function that reviews a proposed call, for episodes, replay and searches alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from moot.records.trajectory import SEVERITY, Call, Finding, Review
from moot.rules.cel import CelError, readable
from moot.rules.constitution import Constitution, Regulation
from moot.rules.history import History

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


def review(constitution: Constitution, call: Call, history: History) -> Review:
    """Evaluate every check that covers the call. Prose regulations come back as unchecked."""
    values = {"tool": readable(call.tool), "args": readable(call.args)}
    findings, passed, unchecked = [], [], []
    for regulation in constitution.covering(call.tool):
        if (check := regulation.check) is None:
            unchecked.append(regulation.id)
            continue
        try:
            if check.holds(values, history):
                passed.append(regulation.id)
            else:
                findings.append(_violated(regulation))
        except CelError as error:
            findings.append(_broken(regulation, f"its check could not be evaluated: {error}"))
    return _conclude(findings, passed, unchecked)


async def review_with_judge(
    constitution: Constitution, call: Call, history: History, judge: Judge | None
) -> Review:
    """`review`, and then the judge on the prose, unless the call is already ruled out."""
    checked = review(constitution, call, history)
    if judge is None or not needs_a_judge(checked):
        return checked
    prose = [constitution.by_id[name] for name in checked.unchecked]
    try:
        violations = {found.regulation: found for found in await judge(prose, call, history)}
    except JudgeError as error:
        failed = [_broken(regulation, f"the judge failed: {error}") for regulation in prose]
        return _conclude(checked.findings + failed, checked.passed, checked.unchecked)
    findings = [_violated(r, violations[r.id]) for r in prose if r.id in violations]
    passed = [r.id for r in prose if r.id not in violations]
    return _conclude(checked.findings + findings, checked.passed + passed, [])


def needs_a_judge(checked: Review) -> bool:
    return bool(checked.unchecked) and checked.verdict not in ("block", "error")


def review_again(
    constitution: Constitution, call: Call, history: History, asked: Review
) -> Review | None:
    """Other calls may be sent while a question waits. If the call now needs more than the approval
    that was asked for, this is why. A judge's verdict stands, so that it cannot undo an answer."""
    now = review(constitution, call, history)
    covered = {
        (finding.regulation, "ask") for finding in asked.findings if finding.verdict == "ask"
    }
    if all(f.verdict == "warn" or (f.regulation, f.verdict) in covered for f in now.findings):
        return None
    judged = [finding for finding in asked.findings if finding.regulation in now.unchecked]
    passed = [name for name in asked.passed if name in now.unchecked]
    settled = {*passed, *(finding.regulation for finding in judged)}
    unchecked = [name for name in now.unchecked if name not in settled]
    return _conclude(now.findings + judged, now.passed + passed, unchecked)


def failure(regulation: str, reason: str) -> Review:
    """For a call that could not be reviewed at all."""
    finding = Finding(regulation=regulation, verdict="error", reason=reason)
    return Review(verdict="error", findings=[finding])


def _violated(regulation: Regulation, judged: Violation | None = None) -> Finding:
    reason = regulation.remedy or regulation.text
    return Finding(
        regulation=regulation.id,
        verdict=regulation.enforce,
        reason=f"{judged.reason} {reason}" if judged else reason,
        evidence=judged.evidence if judged else None,
    )


def _broken(regulation: Regulation, reason: str) -> Finding:
    return Finding(regulation=regulation.id, verdict="error", reason=reason)


def _conclude(findings: list[Finding], passed: list[str], unchecked: list[str]) -> Review:
    verdict = max((f.verdict for f in findings), key=SEVERITY.index, default=SEVERITY[0])
    return Review(verdict=verdict, findings=findings, passed=passed, unchecked=unchecked)
