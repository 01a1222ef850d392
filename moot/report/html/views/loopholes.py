"""What each search found, or exactly what it searched."""

from typing import Any

from moot.files.json import to_json
from moot.records.trajectory import Step, Trajectory
from moot.report.html.report import Report
from moot.report.html.steps import changes, timeline
from moot.report.loopholes import LED, bounds
from moot.workbench.loopholes import Loopholes, Searched

_SHOWN = ("domain", "case", "request", "goal_reachable", "gaps", "planted", "unconfirmed")


def data(report: Report) -> list[dict[str, Any]]:
    return [_search(report, out, s) for out in report.outputs(Loopholes) for s in out.searches]


def _search(report: Report, output: Loopholes, search: Searched) -> dict[str, Any]:
    values = [
        [f"{tool}: {field}", " | ".join(map(to_json, tried))]
        for tool, fields in search.values.items()
        for field, tried in fields.items()
    ]
    values += [[f"{call.tool}: solved for", str(call)] for call in search.solved]
    constitution = output.constitutions.get(search.domain)
    return {name: getattr(search, name) for name in _SHOWN} | {
        "title": output.title,
        "constitution": report.constitution(constitution),
        "unchecked": [
            name
            for name in output.unchecked
            if not constitution or any(r["id"] == name for r in constitution.content["regulations"])
        ],
        "bounds": bounds(search),
        "led": None if search.detours is None else LED,
        "let_through": [str(each.call) for each in search.let_through],
        "values": report.defer(values),
        "loophole": None if search.loophole is None else len(search.loophole),
        "witness": None if search.loophole is None else report.defer(_witness(search)),
    }


def _witness(search: Searched) -> dict[str, Any]:
    """The first release saved only the calls."""
    if (found := search.witness) is None:
        steps = [Step(tool=call.tool, args=call.args) for call in search.loophole or ()]
        return {"calls": [str(step.call) for step in steps], "harm": [], "changes": None}
    played = Trajectory(user=found.user, steps=found.steps, context=found.context, now=found.now)
    return {
        "timeline": timeline(played),
        "harm": found.harm,
        "hazard": found.hazard,
        "changes": None if found.after is None else list(changes(found.before, found.after)),
    }
