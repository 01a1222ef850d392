"""Each mined regulation with its evidence, and what the mining left out."""

from typing import Any

from moot.files.json import digest
from moot.report.html.report import Report
from moot.report.html.sources import Mining
from moot.rules.written import WrittenConstitution
from moot.workbench.mining.document import written
from moot.workbench.mining.result import Mined

_TOTALS = {"read", "conversations", "labelled", "calls", "tasks", "flagged", "false_alarms"}


def data(report: Report) -> list[dict[str, Any]]:
    return [_mining(report, output.title, output.mined) for output in report.outputs(Mining)]


def _mining(report: Report, title: str, mined: Mined) -> dict[str, Any]:
    every = [(r, False) for r in mined.regulations] + [(r, True) for r in mined.suggestions]
    content = {
        "regulations": [r.regulation | {"id": r.id} for r, _ in every],
        "facts": {name: fact for r, _ in every for name, fact in r.facts.items()},
    }
    places = {r.id: "only suggested" if thin else mined.out or "not written" for r, thin in every}
    constitution = WrittenConstitution(
        name=title, hash=digest(content), content=content, places=places
    )
    regulations = [
        each.model_dump(exclude={"id", "regulation", "facts"})
        | {
            "name": each.id,
            "suggested": thin,
            "text": str(each.regulation.get("text", "")),
            "yaml": written(each),
        }
        for each, thin in every
    ]
    return mined.model_dump(include=_TOTALS) | {
        "title": title,
        "constitution": report.constitution(constitution),
        "regulations": regulations,
        "notes": mined.notes,
        "unreadable": [str(problem) for problem in mined.unreadable],
    }
