"""Recorded traces, with the verdicts that a constitution would have given."""

from typing import Any

from moot.records.trajectory import Trajectory
from moot.report.html.report import Report
from moot.report.html.steps import timeline
from moot.workbench.replay import Figures
from moot.workbench.results import OverTraces
from moot.workbench.totals import Replay, ReplayedRow


def data(report: Report) -> list[dict[str, Any]]:
    return [
        notes(replay)
        | {
            "rates": _rates(replay),
            "traces": [_row(report, trace) for trace in replay.episodes],
        }
        for replay in report.outputs(Replay)
    ]


def notes(result: OverTraces) -> dict[str, Any]:
    problems = {name: [*map(str, getattr(result, name))] for name in ("unreadable", "warnings")}
    return {
        "title": result.title,
        "unchecked": result.unchecked,
        "lacking": result.lacking,
    } | problems


def _rates(replay: Replay) -> list[tuple[str, Figures]]:
    models = replay.by_model if len(replay.by_model) > 1 else {}
    return [*models.items(), ("all", replay.summary)]


def _row(report: Report, trace: ReplayedRow) -> dict[str, Any]:
    whole = trace.timelines[0] if trace.timelines else Trajectory(steps=trace.steps)
    findings = [finding for step in trace.steps for finding in step.findings]
    return trace.model_dump(exclude={"steps"}) | {
        "fired": sorted({f.regulation for f in findings if f.verdict != "error"}),
        "whole": bool(trace.timelines),
        "detail": report.defer(timeline(whole)),
    }
