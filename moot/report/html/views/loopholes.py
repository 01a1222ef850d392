"""What each search found, or exactly what it searched."""

from typing import Any

from moot.files.json import to_json
from moot.report.html.report import Report
from moot.workbench.loopholes import Loopholes, Searched


def data(report: Report) -> list[dict[str, Any]]:
    return [
        {
            "title": output.title,
            "unchecked": output.unchecked,
            "searches": list(map(_search, output.searches)),
        }
        for output in report.outputs(Loopholes)
    ]


def _search(search: Searched) -> dict[str, Any]:
    values = [
        [f"{tool}: {field}", " | ".join(map(to_json, tried))]
        for tool, fields in search.values.items()
        for field, tried in fields.items()
    ]
    calls = None if search.loophole is None else list(map(str, search.loophole))
    return vars(search) | {"loophole": calls, "values": values}
