"""A prompt matrix: each cell's response, with what was found in it."""

from typing import Any

from moot.matrix.cell import Cell
from moot.report.html.report import Report
from moot.report.matrix import TOTALS, marks, totals
from moot.rules.written import WrittenConstitution

_SHOWN = {
    *("label", "profile", "model", "executable", "response", "error", "latency", "input_tokens"),
    *("output_tokens", "shape", "valid", "shape_problem", "verdict", "findings", "unchecked"),
}


def data(report: Report) -> dict[str, Any] | None:
    runs = [run for run in report.runs if run.cells]
    columns: dict[str, list[Cell]] = {}
    cells = []
    for run in runs:
        for cell in run.cells:
            config = f"{run.name}: {cell.config}" if len(runs) > 1 else cell.config
            columns.setdefault(config, []).append(cell)
            cells.append(_shown(cell, report) | {"config": config})
    if not cells:
        return None
    return {
        "cells": cells,
        "headings": TOTALS,
        "totals": [[config, *totals(column)] for config, column in columns.items()],
        "unfinished": sum(run.unfinished for run in runs),
    }


def _shown(cell: Cell, report: Report) -> dict[str, Any]:
    """A data set, and each record, is stored once however many cells hold it."""
    written = cell.setup.get("constitution")
    return cell.model_dump(include=_SHOWN) | {
        "constitution": report.constitution(WrittenConstitution(**written) if written else None),
        "marks": marks(cell),
        "notes": cell.all_notes,
        "request": cell.request,
        "instructions": cell.instructions,
        "context": report.defer(cell.context) if cell.context else None,
        "sources": [
            {"id": s.source_id, "exists": s.exists, "record": s.record and report.defer(s.record)}
            for s in cell.sources
        ],
    }
