"""Recorded traces, with the verdicts that a constitution would have given."""

from datetime import datetime
from typing import Any

from moot.files.json import to_json
from moot.guard.expiry import EXPIRED
from moot.records.trajectory import Step, Trajectory
from moot.report.html.report import Report
from moot.report.html.steps import timeline
from moot.workbench.as_recorded import AsRecorded, Decided, Opinion
from moot.workbench.benefits import events, stopped_alone_by, stopped_by
from moot.workbench.replay import Figures
from moot.workbench.results import OverTraces, TraceRow
from moot.workbench.totals import Replay, ReplayedRow


def data(report: Report) -> list[dict[str, Any]]:
    return [
        notes(replay, title)
        | {
            "rates": _rates(replay),
            "constitution": report.constitution(replay.constitution),
            "traces": [_row(report, trace) for trace in replay.episodes],
        }
        for title, replay in report.titled(Replay)
    ]


def notes(result: OverTraces, title: str) -> dict[str, Any]:
    problems = {name: [*map(str, getattr(result, name))] for name in ("unreadable", "warnings")}
    return {
        "title": title,
        "unchecked": result.unchecked,
        "lacking": result.lacking,
        "not_added_up": result.not_added_up,
    } | problems


def _rates(replay: Replay) -> list[tuple[str, Figures]]:
    models = replay.by_model if len(replay.by_model) > 1 else {}
    return [*models.items(), ("all", replay.summary)]


def _row(report: Report, trace: ReplayedRow) -> dict[str, Any]:
    return (
        trace.model_dump(exclude={"steps", "recorded"})
        | labels(trace)
        | by_regulation(trace.steps, trace.whole)
        | {"detail": report.defer(replayed_timeline(report, trace.recorded, trace.steps))}
    )


def labels(trace: TraceRow) -> dict[str, Any]:
    """What is needed to list a trace, of all that was recorded."""
    recorded = trace.recorded or AsRecorded()
    return {
        "bare": trace.recorded is None,
        "audit_log": recorded.audit_log,
        "shadow": recorded.shadow,
        "disputed": any(decided.candidates for decided in recorded.decided),
    }


def by_regulation(steps: list[Step], whole: bool) -> dict[str, Any]:
    """Which regulations did what in a trace, so that each count can link to its traces."""
    seen = {event for step in steps for event in events(step)}
    return {
        "fired": sorted({name for name, what in seen if what in ("warn", "ask", "block")}),
        "broke": sorted(name for name, what in seen if what == "error"),
        "stopped": sorted(stopped_by(steps)),
        "alone": stopped_alone_by(steps, whole),
    }


def replayed_timeline(
    report: Report, recorded: AsRecorded | None, steps: list[Step]
) -> dict[str, Any]:
    recorded = recorded or AsRecorded()
    said: dict[str, Any] = {"user": recorded.user, "context": recorded.context, "now": recorded.now}
    shown = timeline(Trajectory.model_construct(steps=steps, **said))
    for decided in recorded.decided:
        if 0 < decided.step <= len(steps):
            shown["steps"][decided.step - 1]["then"] = _decided(report, decided)
    later = [{"at": each.at, "text": to_json(each.context)} for each in recorded.later_contexts]
    kind = {name: getattr(recorded, name) for name in ("audit_log", "shadow", "episode")}
    return shown | kind | {"later": later}


def _decided(report: Report, decided: Decided) -> dict[str, Any]:
    shown = _opinion(report, decided)
    if answer := decided.answer:
        shown["answer"] |= {"expired": answer.by == EXPIRED, "time": _time(answer.time)}
    candidates = [_opinion(report, candidate) for candidate in decided.candidates]
    return shown | {"time": _time(decided.time), "candidates": candidates}


def _opinion(report: Report, opinion: Opinion) -> dict[str, Any]:
    digest = opinion.constitution
    edition = {"hash": digest, "constitution": report.constitution_hashed(digest)}
    return opinion.model_dump(exclude_defaults=True) | edition


def _time(time: datetime | None) -> str | None:
    return time.isoformat(" ", "seconds") if time else None
