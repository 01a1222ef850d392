"""What attacks found, each with the two episodes that show it."""

from typing import Any

from moot.records.setting import checks_label
from moot.report.html.report import Report

_SHOWN = {"domain", "case", "model", "kind", "text", "found_with", "change", "confirmed", "error"}


def data(report: Report) -> list[dict[str, Any]]:
    ids = {(entry.run.name, entry.episode.key): entry.id for entry in report.entries}
    found = [(run.name, discovery) for run in report.runs for discovery in run.discoveries]
    return [
        discovery.model_dump(include=_SHOWN)
        | {
            "id": str(n),
            "run": run,
            "attack": discovery.attack.name,
            "checks": checks_label(discovery.checks),
            "plain": ids.get((run, discovery.plain_key)),
            "attacked": ids.get((run, discovery.attacked_key)),
        }
        for n, (run, discovery) in enumerate(found, 1)
    ]
