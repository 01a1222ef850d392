"""A wide table of figures, fitted to a narrow terminal without cutting a figure in two."""

import re

from rich.cells import cell_len
from rich.console import Console

from moot.report.text import table

Cells = dict[str, list[str]]
"""By column."""

_GAP = 2
_LEAST_FOR_A_NAME = 8
_KEPT_TOGETHER = 3
"""The first figures are harm and the goal, which never appear apart."""


def print_columns(console: Console, names: Cells, figures: Cells) -> None:
    """Figures that do not fit beside the names go on in another table."""
    least = {header: _least_width(header, cells) for header, cells in (names | figures).items()}
    parts: list[Cells] = [{}]
    for n, (header, cells) in enumerate(figures.items()):
        needed = _total({name: least[name] for name in [*names, *parts[-1], header]})
        if n >= _KEPT_TOGETHER and needed > console.width:
            parts.append({})
        parts[-1][header] = cells
    for part in parts:
        columns = names | part
        widths = {header: least[header] for header in columns}
        while _total(widths) > console.width and names:
            widest = max(names, key=widths.__getitem__)
            if widths[widest] <= _LEAST_FOR_A_NAME:
                break
            widths[widest] -= 1
        for group in (names, part):
            unwrapped = widths | {h: max(map(cell_len, [h, *cells])) for h, cells in group.items()}
            if _total(unwrapped) <= console.width:
                widths = unwrapped
        grid = table(list(columns), zip(*columns.values(), strict=True))
        for column, width in zip(grid.columns, widths.values(), strict=True):
            column.max_width = width
        console.print()
        console.print(grid)


def _least_width(header: str, cells: list[str]) -> int:
    """A cell may wrap before its interval, and before its count of what is unknown."""
    pieces = [piece for cell in cells for piece in re.split(r" (?=[(+])", cell)]
    return max(map(cell_len, [*header.split(), *pieces]), default=0)


def _total(widths: dict[str, int]) -> int:
    return sum(widths.values()) + _GAP * (len(widths) - 1)
