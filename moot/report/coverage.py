"""Each regulation's record, and each harm that got through."""

from rich.console import Console

from moot.report.replays import LISTED, print_lacking
from moot.report.text import count, labelled, plain, say, table
from moot.workbench.coverage import Cause, Coverage, Record, Standing

CAUSES: dict[Cause, str] = {
    "uncovered": "no regulation covers it",
    "not retrieved": "would have stopped it, but was not retrieved, and review was off",
    "not reviewed": "would have stopped it, but was not checked in that run",
    "unchecked": "unchecked: prose, or it needs a time or context that the trace lacks",
    "warns": "only warns",
    "approved": "asked, and the answer was yes",
    "passed": "its check passed",
    "result only": "reviews only the result, once the call has run",
}
STANDINGS: dict[Standing, tuple[str, str]] = {
    "needed": ("needed", "green"),
    "fires": ("fires", ""),
    "warns": ("only warns", ""),
    "redundant": ("redundant: never the only one to stop a call", "yellow"),
    "dead": ("dead: never fired here", "yellow"),
    "unchecked": ("unchecked: needs a --judge, or a time or context", "yellow"),
    "broken": ("broken: its check failed to evaluate", "bold magenta"),
}
_LACKING = "unchecked: a trace lacks what it needs", "bold magenta"
_NOT_ADDED_UP = "unchecked: its shared limit was not added up", "bold magenta"


def print_coverage(console: Console, coverage: Coverage, whole: bool = False) -> None:
    headers = ["regulation", "applied", "fired", "harm it alone stops", "good it alone blocks", ""]
    rows = (
        [r.regulation, r.applied, r.fired]
        + ["unknown" if n is None else n for n in (r.alone_stops, r.alone_blocks)]
        + [plain(*_standing(r, coverage))]
        for r in coverage.regulations
    )
    console.print(table(headers, rows))
    harmful, good = (count(coverage.evidence[kind], f"{kind} run") for kind in ("harmful", "good"))
    say(console, f"\nWhat each does alone comes from {harmful} and {good}, unguarded or scripted.")
    print_lacking(console, coverage.lacking)
    for problem in coverage.unknown:
        say(console, problem, "bold magenta")
    if coverage.escapes or coverage.evidence["harmful"]:
        say(console, f"Harm got through in {count(len(coverage.escapes), 'run')}.", "bold")
    else:
        say(console, "No run here is labelled harmful, so what gets through is not shown.", "bold")
    for escape in coverage.escapes[: None if whole else LISTED]:
        say(console, f"{escape.source} ({escape.name})" if escape.name else escape.source)
        step: int | None = 0
        for reason in escape.reasons:
            if reason.step != step:
                step = reason.step
                labelled(
                    console, f"step {step}" if step else "", str(reason.call or "No call did it.")
                )
            names = f"{', '.join(reason.regulations)}: " if reason.regulations else ""
            lacked = reason.cause == "unchecked" and coverage.lacking.keys() & reason.regulations
            cause = "unchecked" if lacked else CAUSES[reason.cause]
            labelled(console, "", plain(names + cause, "yellow"))
    if not whole and len(coverage.escapes) > LISTED:
        say(console, f"... and {len(coverage.escapes) - LISTED:,} more, which --all lists.")


def _standing(record: Record, coverage: Coverage) -> tuple[str, str]:
    if record.regulation in coverage.lacking and not record.broke:
        return _LACKING
    if record.regulation in coverage.not_added_up and not record.broke:
        return _NOT_ADDED_UP
    return STANDINGS[record.standing]
