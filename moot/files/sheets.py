"""CSV and xlsx sheets as rows of text, however a spreadsheet or a person saved them."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from moot.errors import InputError, Problem, suggest
from moot.files.text import MAX_BYTES, read_text, shown

WORKBOOKS = (".xlsx", ".xlsm")

_DELIMITERS = ",;\t|"
_TOP = 30
"""The header is looked for in this many rows."""
_UNPACKED = 20
"""How many times the limit a workbook may unpack to."""
_FORMULA_ERROR = re.compile(r"#(REF!|NAME\?|VALUE!|DIV/0!|ERROR!)")


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    """As a spreadsheet counts. A cell may hold line breaks, so this is not always the line."""
    line: int
    cells: list[str]
    """Trimmed, and without the empty ones at the end."""

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Sheet:
    file: str
    header: Row
    rows: list[Row]
    """Those under the header that hold something."""

    def problem(self, row: Row, column: int, message: str) -> Problem:
        name = f" ({self.header[column]:.40})" if self.header[column] else ""
        place = f"row {row.number}, column {_letters(column)}{name}"
        return Problem(f"{place}: {message}", self.file, row.line)

    def text(self, row: Row, column: int) -> str:
        if _FORMULA_ERROR.fullmatch(row[column]):
            message = f"holds the formula error {row[column]}. Mend the formula, or type the value."
            raise InputError(self.problem(row, column, message))
        return row[column]


def bare(name: str) -> str:
    """A heading without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


def split_tab(name: str | Path) -> tuple[Path, str]:
    """`book.xlsx#Prompts` names one tab of a workbook."""
    file, _, tab = str(name).rpartition("#")
    named = file.lower().endswith(WORKBOOKS)
    return Path(file if named else name).expanduser(), tab if named else ""


def read_sheet(name: str | Path, headings: Collection[str], limit: int = MAX_BYTES) -> Sheet:
    """`headings`, written bare, help to find the delimiter, the tab and the header."""
    path, tab = split_tab(name)
    file = shown(path)
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(Problem("is in a format that is not read. Save it as xlsx or CSV.", file))
    if path.suffix.lower() in WORKBOOKS and path.is_file():
        rows = _choose_tab(_read_workbook(path, limit), tab, headings, file)
    else:
        rows = _read_csv(read_text(path, limit), headings, file)
    if not rows:
        raise InputError(Problem("is empty.", file, 1))
    header = _header(rows[:_TOP], headings)
    body = [row for row in rows if row.number > header.number and row.cells != header.cells]
    sheet = Sheet(file, header, body)
    for row in body:
        if len(row.cells) > len(header.cells):
            message = "has a value and no heading. Add one, or quote text that holds the delimiter."
            raise InputError(sheet.problem(row, len(row.cells) - 1, message))
    return sheet


def _header(rows: Sequence[Row], headings: Collection[str]) -> Row:
    """The row with the most known headings, or else the first that is as wide as most are."""
    best = max(rows, key=lambda row: (_known(row, headings), len(row.cells) > 1))
    if _known(best, headings):
        return best
    usual = Counter(len(row.cells) for row in rows if len(row.cells) > 1).most_common(1)
    return next(row for row in rows if not usual or len(row.cells) >= usual[0][0])


def _known(row: Row, headings: Collection[str]) -> int:
    return len({bare(cell) for cell in row.cells if len(cell) < 60} & set(headings))


def _row(number: int, line: int, values: Iterable[str]) -> Row:
    # Text that was pasted from a page brings no-break spaces, and from a chat a code fence.
    cells = [value.replace("\xa0", " ").strip().strip("\ufeff\u200b").strip() for value in values]
    while cells and not cells[-1]:
        cells.pop()
    return Row(number, line, [] if cells in (["```"], ["```csv"]) else cells)


def _read_csv(text: str, headings: Collection[str], file: str) -> list[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    if declared := re.match(r'"?sep=(.)"?[,;]*\n', text, re.IGNORECASE):
        return list(_parse(text[declared.end() :], declared[1], file, skipped=1))

    def fit(delimiter: str) -> tuple[int, int, int]:
        rows: list[Row] = []
        with suppress(InputError):
            rows.extend(islice(_parse(text[:200_000], delimiter, file), _TOP))
        known, width = max(((_known(r, headings), len(r.cells)) for r in rows), default=(0, 0))
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        return (known, width, 0) if known else (0, 0, max(widths.values(), default=0))

    return list(_parse(text, max(_DELIMITERS, key=fit), file))


def _parse(text: str, delimiter: str, file: str, skipped: int = 0) -> Iterator[Row]:
    # Strict, or a quote that is never closed would swallow the rows after it.
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    number, line = 0, 1 + skipped
    try:
        for number, values in enumerate(reader, 1):
            if (row := _row(number, line, values)).cells:
                yield row
            line = reader.line_num + 1 + skipped
    except csv.Error:
        message = (
            f"row {number + 1}: a quoted cell does not end with its quote. "
            'Close it just before the delimiter, and write a quote inside it as "".'
        )
        raise InputError(Problem(message, file, line)) from None


def _read_workbook(path: Path, limit: int) -> dict[str, list[Row]]:
    from openpyxl import load_workbook

    def tabs(*, values: bool) -> Iterator[Any]:
        with closing(load_workbook(path, read_only=True, data_only=values)) as book:
            for tab in book.worksheets:
                if tab.sheet_state == "visible":
                    tab.reset_dimensions()  # some programs write the wrong size
                    yield tab

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > limit * _UNPACKED:
                message = f"unpacks to more than {limit * _UNPACKED // 1_000_000} MB. Split it."
                raise InputError(Problem(message, shown(path)))
        with warnings.catch_warnings(action="ignore"):
            pairs = zip(tabs(values=True), tabs(values=False), strict=True)
            return {tab.title: list(_tab_rows(tab, typed, path)) for tab, typed in pairs}
    except InputError:
        raise
    except Exception as error:  # a damaged workbook fails in the zip, XML or cell readers
        message = f"cannot be read as a workbook ({error}). Save it again, with no password."
        raise InputError(Problem(message, shown(path))) from None


def _tab_rows(tab: Any, typed: Any, path: Path) -> Iterator[Row]:
    for number, (cells, sources) in enumerate(zip(tab.rows, typed.rows, strict=True), 1):
        for cell, source in zip(cells, sources, strict=True):
            # A formula that gave empty text has the type "str".
            if source.data_type == "f" and cell.value is None and cell.data_type == "n":
                message = (
                    f"row {number}, column {source.column_letter}: its formula was never worked "
                    "out. Open the workbook in a spreadsheet, and save it."
                )
                raise InputError(Problem(message, shown(path), number))
        if (row := _row(number, number, map(_displayed, cells))).cells:
            yield row


def _displayed(cell: Any) -> str:
    """What the cell would be in the same sheet saved as CSV."""
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float() if value == int(value):
            padded = re.fullmatch("0+", cell.number_format or "")
            return str(int(value)).zfill(len(padded[0]) if padded else 0)
        case float():
            return f"{value:.15g}"
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return re.sub(r"(_x000D_|\r)\n?", "\n", str(value))


def _choose_tab(
    tabs: dict[str, list[Row]], wanted: str, headings: Collection[str], file: str
) -> list[Row]:
    if wanted:
        if found := [rows for title, rows in tabs.items() if bare(title) == bare(wanted)]:
            return found[0]
        raise InputError(Problem(f"has no tab '{wanted}'. {suggest(wanted, tabs)}", file))
    scores = {
        title: (max((_known(row, headings), len(row.cells) > 1) for row in rows[:_TOP]))
        for title, rows in tabs.items()
        if rows
    }
    best = [title for title, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        message = f"could be read from the tabs {', '.join(best)}. Name one: '{file}#{best[0]}'"
        raise InputError(Problem(message, file))
    return tabs[best[0]] if best else []


def _letters(column: int) -> str:
    rest, last = divmod(column, 26)
    return (_letters(rest - 1) if rest else "") + chr(ord("A") + last)
