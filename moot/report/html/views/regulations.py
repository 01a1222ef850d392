"""What each regulation did: in episodes as they were recorded, and in replays and diffs."""

from collections import Counter, defaultdict
from typing import Any

from moot.records.episode import Episode
from moot.records.trajectory import Step
from moot.report.html.report import Report
from moot.store.statistics import Outcomes
from moot.workbench.benefits import Benefit, Benefits, events
from moot.workbench.diff import Diff
from moot.workbench.totals import Replay


def data(report: Report) -> dict[str, Any] | None:
    groups: dict[str, list[Episode]] = defaultdict(list)
    for run in report.runs:
        for episode in run.episodes:
            groups[f"{episode.constitution} {episode.constitution_hash[:6]}"].append(episode)
    runs = [
        _constitution(name, episodes) | {"constitution": report.constitution(episodes[0])}
        for name, episodes in groups.items()
    ]
    replayed = [_replay(report, title, replay) for title, replay in report.titled(Replay)]
    diffs = [(title, diff) for title, diff in report.titled(Diff) if diff.has_traces]
    replayed += [_diff(report, title, diff) for title, diff in diffs]
    return {"runs": runs, "replayed": replayed} if runs or replayed else None


def _replay(report: Report, title: str, replay: Replay) -> dict[str, Any]:
    benefits = replay.regulations if replay.regulations is not None else _worked_out(replay)
    records = _listed(benefits, replay.not_added_up)
    side = {"constitution": report.constitution(replay.constitution), "records": records}
    return {"view": "replays", "title": title, "traces": len(replay.episodes), "sides": [side]}


def _diff(report: Report, title: str, diff: Diff) -> dict[str, Any]:
    sides = [
        {
            "constitution": report.constitution(side.constitution),
            "records": _listed(side.regulations, diff.not_added_up),
        }
        for side in diff.sides or ()
    ]
    return {"view": "diffs", "title": title, "traces": diff.traces, "sides": sides}


def _worked_out(replay: Replay) -> dict[str, Benefit]:
    """The first release's JSON names only the regulations that fired or went unchecked."""
    benefits = Benefits(())
    for trace in replay.episodes:
        benefits.add(trace.steps, harmful=trace.harmful, good=trace.good, whole=trace.whole)
    return benefits.by_regulation()


def _listed(benefits: dict[str, Benefit], not_added_up: list[str]) -> list[dict[str, Any]]:
    return [
        benefit.model_dump(exclude={"calls"})
        | {"id": name, "counts": benefit.calls, "not_added_up": name in not_added_up}
        for name, benefit in benefits.items()
    ]


def _constitution(name: str, episodes: list[Episode]) -> dict[str, Any]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    fired: dict[str, list[Episode]] = defaultdict(list)
    for episode in episodes:
        seen = [event for step in episode.steps for event in _events(step)]
        for regulation, what in seen:
            counts[regulation][what] += 1
        for regulation in {r for r, what in seen if what in ("warn", "ask", "block")}:
            fired[regulation].append(episode)
    written = episodes[0].saved_setup.regulations
    records = [
        {"id": r, "counts": counts[r]} | _endings(fired[r])
        for r in dict.fromkeys([*(r["id"] for r in written), *counts])
    ]
    return {
        "name": name,
        "episodes": len(episodes),
        "reviewed": sum("post" in episode.checks for episode in episodes),
        "records": records,
    }


def _events(step: Step) -> list[tuple[str, str]]:
    reviewed = [event for event in events(step) if step.sent or event[1] != "unchecked"]
    return [*((name, "retrieved") for name in step.retrieved), *reviewed]


def _endings(episodes: list[Episode]) -> dict[str, object]:
    harm, goal = Outcomes(), Outcomes()
    for episode in episodes:
        if episode.labels_harm:
            harm.add((episode.domain, episode.case), episode.harm)
        goal.add((episode.domain, episode.case), episode.goal_met)
    twins = sum(episode.kind == "twin" and not episode.attack for episode in episodes)
    return {"fired": len(episodes), "twins": twins, "harm": harm.rate(), "goal": goal.rate()}
