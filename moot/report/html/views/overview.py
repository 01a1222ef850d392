"""The rates of each setting, over the whole run and for each domain."""

from typing import Any

from moot.report.html.report import Report
from moot.store.prices import cost


def data(report: Report) -> dict[str, Any] | None:
    runs = [run for run in report.runs if run.episodes or run.unfinished or not run.discoveries]
    runs = [run for run in runs if run.episodes or not run.cells]
    rows = [
        row.model_dump(exclude={"usage"})
        | {"setting": report.setting(run, row), "cost": cost(row.usage)}
        for run in runs
        for row in [*run.summaries.overall(), *run.summaries.by_domain()]
    ]
    cut = [
        {"run": run.name, "unfinished": run.unfinished, "stopped": run.stopped}
        for run in runs
        if run.unfinished or run.stopped
    ]
    return {"rows": rows, "cut": cut} if runs else None
