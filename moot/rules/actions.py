"""The one function that turns a verdict into an action, and the words that go with it."""

from moot.records import wording
from moot.records.trajectory import SEVERITY, Review, Step
from moot.rules.constitution import Constitution


def act(
    step: Step, found: Review, approved: bool | None = None, declined: str = wording.DECLINED
) -> Step:
    """The step as `proposed` if it may run, and otherwise `stopped`, with what the planner is
    told. An `ask` is stopped until it has been `approved`."""
    if found.verdict != "ask":
        approved = None
    reviewed = {name: getattr(found, name) for name in Review.model_fields}
    if not found.stops or approved:
        return step.but(**reviewed, approved=approved, status="proposed", text="")
    asked = wording.UNASKED if approved is None else declined
    words = asked if found.verdict == "ask" else wording.BLOCKED
    criticism = words.format(reasons=reasons(found))
    return step.but(**reviewed, approved=approved, status="stopped", text=criticism)


def act_on_result(step: Step, found: Review) -> Step:
    """A step that succeeded, once its result has been reviewed. If that is stopped, the planner is
    told so in its place."""
    if found.verdict is None:
        return step
    step = step.but(
        verdict=max(step.verdict or "allow", found.verdict, key=SEVERITY.index),
        findings=step.findings + [f.model_copy(update={"of_result": True}) for f in found.findings],
        passed=step.passed + found.passed,
        unchecked=step.unchecked + found.unchecked,
        lacking=step.lacking | found.lacking,
    )
    return step.but(withheld=step.text, text=withholding(found)) if found.stops else step


def withholding(found: Review) -> str:
    return wording.WITHHELD.format(reasons=reasons(found))


def reasons(found: Review) -> str:
    """For the planner. The cause of an error is for whoever keeps the constitution."""
    findings = [finding for finding in found.findings if finding.verdict == found.verdict]
    if found.verdict == "error":
        return " ".join(wording.UNCHECKABLE.format(regulation=f.regulation) for f in findings)
    return " ".join(dict.fromkeys(finding.reason for finding in findings))


def warnings(found: Review) -> str:
    return " ".join(finding.reason for finding in found.findings if finding.verdict == "warn")


def question(found: Review, constitution: Constitution) -> str:
    """For the person who is asked: the regulations themselves, as a remedy is the planner's."""
    asking = (finding for finding in found.findings if finding.verdict == "ask")
    known = constitution.by_id
    return " ".join(known[f.regulation].text if f.regulation in known else f.reason for f in asking)
