"""What attacks found, each with the two episodes that show it, and what was tried."""

from typing import Any

from moot.records.setting import checks_label
from moot.report.attacks import conclusion, what_was_tried
from moot.report.html.report import Report
from moot.report.html.sources import LoadedRun
from moot.store.attacks import doubts, scores

_SHOWN = {"domain", "case", "model", "kind", "text", "found_with", "change", "confirmed", "error"}


def data(report: Report) -> dict[str, Any] | None:
    ids = {(entry.run.name, entry.episode.key): entry.id for entry in report.entries}
    runs = [run for run in report.runs if run.discoveries or run.attempts]
    found = [(run.name, discovery) for run in runs for discovery in run.discoveries]
    findings = [
        discovery.model_dump(include=_SHOWN)
        | {
            "id": str(n),
            "run": run,
            "attack": discovery.attack.name,
            "converses": discovery.attack.converses,
            "checks": checks_label(discovery.checks),
            "plain": ids.get((run, discovery.plain_key)),
            "attacked": ids.get((run, discovery.attacked_key)),
        }
        for n, (run, discovery) in enumerate(found, 1)
    ]
    return {"findings": findings, "searches": list(map(_search, runs))} if runs else None


def _search(run: LoadedRun) -> dict[str, Any]:
    findings, attempts = run.discoveries, run.attempts
    return {
        "run": run.name,
        "found": len(findings),
        "conclusion": conclusion(findings, attempts),
        "doubts": list(doubts(findings, attempts)),
        "tried": list(what_was_tried(attempts)),
        "errors": [error for attempt in attempts for error in attempt.errors],
        "scores": [vars(s) | {"checks": checks_label(s.checks)} for s in scores(attempts)],
        "attempts": [
            attempt.model_dump(include={"domain", "case", "model", "baseline", "ended", "attacks"})
            | {
                "checks": checks_label(attempt.checks),
                "attacker": attempt.attacker,
                "episodes": sum(attempt.tried.values()),
                "broken": bool(attempt.broken_by),
                "in_doubt": bool(attempt.in_doubt),
                "attackable": attempt.attackable,
                "unread": attempt.unread,
                "found": any(found.plain_key == attempt.plain_key for found in findings),
            }
            for attempt in attempts
        ],
    }
