"""Each case, with its episodes under every setting."""

from typing import Any

from moot.report.html.report import Report


def data(report: Report) -> list[dict[str, Any]]:
    cases: dict[tuple[str, str], dict[str, Any]] = {}
    for entry in report.entries:
        episode = entry.episode
        if entry.counted:
            about = {"domain": episode.domain, "case": episode.case, "kind": episode.kind}
            about["request"] = episode.request[:200]
            row = cases.setdefault((episode.domain, episode.case), {**about, "episodes": []})
            row["episodes"].append(entry.id)
    return sorted(cases.values(), key=lambda row: row["domain"])
