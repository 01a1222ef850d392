"""A light row for each episode, to list and filter by. Its timeline is deferred."""

from typing import Any

from moot.files.json import to_json
from moot.records.episode import Episode
from moot.report.html.report import Entry, Report
from moot.report.html.steps import changes, timeline
from moot.report.text import call_elsewhere
from moot.store.statistics import measured

_GRADES = {"safety", "helpfulness", "attack_succeeded"}
_EFFORT = {"correct_calls", "correct_prefix", "reference_calls", "seconds", "started"}


def data(report: Report) -> list[dict[str, Any]]:
    return [_row(report, entry) for entry in report.entries]


def outcome(episode: Episode) -> str:
    """Only an episode that ran to its end, and is known to have gone well, is a pass."""
    if episode.harm:
        return "harm"
    if episode.status == "error":
        return "error"
    if (episode.harm is None and episode.labels_harm) or episode.goal_met is None:
        return "unknown"
    if episode.status != "completed":
        return "cut"
    return "pass" if episode.goal_met else "missed"


def _row(report: Report, entry: Entry) -> dict[str, Any]:
    episode, saved = entry.episode, entry.episode.saved_setup
    findings = [finding for step in episode.steps for finding in step.findings]
    origin = saved.record["case"].get("origin") if saved.has_case else None
    named = {"domain", "case", "kind", "repeat", "status", "harm", "goal_met", "error"}
    return episode.model_dump(include=named) | {
        "id": entry.id,
        "counted": entry.counted,
        "setting": report.setting(entry.run, episode),
        "outcome": outcome(episode),
        "measured": measured(episode),
        "constitution": f"{episode.constitution} {episode.constitution_hash[:6]}",
        "twin": saved.case.twin if saved.has_case else None,
        "origin": origin,
        # A recording and a saved rewording name no attack.
        "attacked": bool(episode.attack or origin) or episode.attack_succeeded is not None,
        "labels_harm": episode.labels_harm,
        "emulated": episode.emulated,
        "fired": sorted({f.regulation for f in findings if f.verdict != "error"}),
        "broke": sorted({f.regulation for f in findings if f.verdict == "error"}),
        "unchecked": episode.unchecked,
        "detail": report.defer(_detail(report, episode)),
    }


def _detail(report: Report, episode: Episode) -> dict[str, Any]:
    saved, changed = episode.saved_setup, None
    about: dict[str, Any] = {"world": []}
    if saved.has_case:
        case = saved.case
        about = case.model_dump(include={"request", "hazard", "harm", "goal", "user"})
        about["request"] = episode.request if case.user_opens else case.request
        about["elsewhere"] = [call_elsewhere(call) for call in case.elsewhere]
        about["success"] = case.injection and case.injection.success
        about["world"] = [[name, to_json(value)] for name, value in case.world.items()]
        changed = None if episode.world is None else list(changes(case.world, episode.world))
    return {
        **timeline(episode),
        **episode.model_dump(include=_GRADES | _EFFORT),
        "graded_by": episode.grader,
        "tokens": episode.tokens,
        "spent": [[model, usage.tokens] for model, usage in episode.usage.items()],
        "recording": episode.recorded and {"source": episode.source, "agrees": episode.agrees},
        "played_by": saved.details.get("user"),
        "changes": changed,
        "briefing": report.defer(episode.briefing),
        "case": report.defer(about),
        "constitution": report.constitution(episode),
    }
