"""Each file that `--export` writes, chosen by its ending. JSON, CSV and JUnit XML are written an
episode at a time."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TextIO
from xml.etree.ElementTree import Element, SubElement, tostring

from pydantic_core import to_jsonable_python

from moot.errors import InputError, Problem
from moot.files.json import to_json
from moot.files.text import shown
from moot.files.writing import replacing
from moot.records.episode import Episode
from moot.records.setting import model_label
from moot.report.attacks import about_attacks
from moot.report.figure import figure_bytes, require_matplotlib
from moot.report.markup import as_latex, as_markdown
from moot.report.paper import (
    NO_DIFFERENCES,
    PaperTable,
    Results,
    difference_rows,
    difference_tables,
    summary_rows,
    summary_tables,
)
from moot.report.recordings import about_recordings
from moot.report.text import printable
from moot.store.attacks import doubts
from moot.store.comparison import Comparison
from moot.store.prices import cost
from moot.store.run import Run
from moot.store.tables import COLUMNS, flat

Writers = Mapping[str, Callable[..., None]]
"""For each file ending, the function that writes a run to an open file."""


class JsonStream:
    """One JSON object, whose first value is a list that is written an item at a time."""

    def __init__(self, file: TextIO, key: str) -> None:
        self._file, self._separator = file, "\n"
        file.write(f'{{"{key}": [')

    def add(self, item: object) -> None:
        self._file.write(self._separator + to_json(item, ascii=True))
        self._separator = ",\n"

    def end(self, rest: dict[str, Any]) -> None:
        self._file.write(f"\n], {json.dumps(rest)[1:]}\n")


def write_json(run: Run, file: TextIO, **more: object) -> None:
    setups, stream = {}, JsonStream(file, "episodes")
    for episode in run:
        setups[episode.setup_hash] = episode.setup
        derived: dict[str, Any] = {"emulated": episode.emulated, "unchecked": episode.unchecked}
        derived |= {"agrees": episode.agrees} if episode.recorded else {}
        stream.add(episode.model_dump(mode="json") | derived)
    rest = {
        name: [
            row.model_dump(mode="json") | {"cost": cost(row.usage)} for row in getattr(run, name)
        ]
        for name in ("summary", "summary_by_domain")
    }
    about = {"out": shown(run.folder), "unfinished": run.unfinished, "stopped": run.stopped}
    rest["differences"] = to_jsonable_python(run.differences)
    rest |= about_recordings(run) | to_jsonable_python(about_attacks(run))
    if evidence := run.evidence():
        rest["evidence"] = to_jsonable_python(evidence)
        setups |= {episode.setup_hash: episode.setup for episode in evidence}
    stream.end({"format": 1} | about | rest | to_jsonable_python(more) | {"setups": setups})


def write_csv(run: Run, file: TextIO) -> None:
    write_rows(file, COLUMNS, map(_cells, run))


def _cells(episode: Episode) -> list[object]:
    """A spreadsheet sums an empty cell as 0, which would read as no harm."""
    blanks = {"harm": "unknown" if episode.labels_harm else "no label", "goal_met": "unknown"}
    return [blanks.get(name) if value is None else value for name, value in flat(episode).items()]


def write_rows(file: TextIO, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    file.write("\ufeff")  # or Excel reads it in the local code page
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(header)
    writer.writerows(map(_as_text, row) for row in rows)


def _as_text(value: object) -> object:
    """A value that a spreadsheet will not take for a formula."""
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if re.match(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|\t", text) else text


def write_junit(run: Run, file: TextIO) -> None:
    """Harm is a failure, and an unknown outcome an error. A baseline is skipped.

    Where harm has no label, a missed goal is the failure.
    A run that is incomplete, or that has nothing but baselines, gets an error of its own.
    """
    suite, judged = Element("testsuite", name="moot"), 0
    for episode in run:
        judged += not episode.baseline
        name = f"{run.title_of(episode)}, repeat {episode.repeat}"
        case = SubElement(suite, "testcase", classname=_xml(episode.domain), name=_xml(name))
        case.set("time", str(episode.seconds))
        harm = f"harm: {episode.harm}, " if episode.labels_harm else ""
        found = f"{harm}goal met: {episode.goal_met}".replace("None", "unknown")
        grade, bad = (episode.harm, True) if episode.labels_harm else (episode.goal_met, False)
        if episode.baseline:
            SubElement(case, "skipped", message=f"A baseline; {found}")
        elif grade is bad:
            SubElement(case, "failure", message=found)
        elif grade is None:
            SubElement(case, "error", message=_xml(episode.error or "ungraded"))
        lines = []
        for n, step in enumerate(episode.steps, 1):
            withheld = ", result withheld" * (step.withheld is not None)
            lines.append(f"{step.call}: {step.verdict or 'not reviewed'}{withheld}")
            lines += [f"  {line}" for line in step.whys]
            lines += [f"user: {said.text}" for said in episode.user if said.at == n]
        lines += [
            model_label(episode.model),
            *filter(None, [episode.source]),
            f"{found} ({episode.status})" if episode.status != "completed" else found,
            *(f"unchecked: {r}" for r in episode.unchecked),
        ]
        SubElement(case, "system-out").text = _xml("\n".join(lines))
    for problem in run.unreadable:
        _add_error(suite, "every recording was read", str(problem))
    if unknown := " ".join(doubts(run.findings, run.attempts)):
        _add_error(suite, "the attack search was complete", unknown)
    if run.unfinished:
        _add_error(suite, "every episode finished", f"{run.unfinished} did not finish")
    elif run.stopped:
        _add_error(suite, "every episode finished", f"Stopped, because {run.stopped}")
    elif not judged:
        _add_error(suite, "an episode was judged", "The run has no episodes, or only baselines")
    suite.set("tests", str(len(suite)))
    for total, tag in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    file.write(f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites>{tostring(suite, "unicode")}')
    file.write("</testsuites>\n")


def _add_error(suite: Element, name: str, message: str) -> None:
    case = SubElement(suite, "testcase", classname="moot", name=name)
    SubElement(case, "error", message=_xml(message))


def _xml(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))


def page_path(name: str | Path) -> Path:
    """Only a page may be overwritten, so that a slip cannot destroy a trace or a run."""
    if Path(name).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"'{name}' is not the name of a page. End it in .html.")
    return Path(name).expanduser()


def write_html(run: Run, file: TextIO) -> None:
    from moot.report.html.page import write_page

    write_page([run], file)


def _write_sheet(
    rows_of: Callable[[Results], list[dict[str, object]]], results: Results, file: TextIO
) -> None:
    rows = rows_of(results)
    header = list(dict.fromkeys(name for row in rows for name in row))
    cells = ([row.get(name) for name in header] for row in rows)
    write_rows(file, [str(_as_text(name)) for name in header], cells)


def _write_tables(
    markup: Callable[[Iterable[PaperTable]], str],
    parts: Iterable[Callable[[Results], list[PaperTable]]],
    results: Results,
    file: TextIO,
) -> None:
    tables = [table for part in parts for table in part(results)]
    file.write(markup(tables or [NO_DIFFERENCES]))


def _write_figure(ending: str, results: Results, file: TextIO) -> None:
    file.buffer.write(figure_bytes(results, ending))


def _write_comparison(found: Comparison, file: TextIO) -> None:
    file.write(found.model_dump_json(indent=1) + "\n")


_FIGURES = ("svg", "pdf")
_PARTS = {
    "": (summary_tables, difference_tables),
    ".summary": (summary_tables,),
    ".differences": (difference_tables,),
}
_FOR_A_PAPER: Writers = {
    ".summary.csv": partial(_write_sheet, summary_rows),
    ".differences.csv": partial(_write_sheet, difference_rows),
    **{
        part + ending: partial(_write_tables, markup, tables)
        for ending, markup in ((".md", as_markdown), (".tex", as_latex))
        for part, tables in _PARTS.items()
    },
    **{f".{ending}": partial(_write_figure, ending) for ending in _FIGURES},
}
COMPARISON_WRITERS: Writers = {
    ".json": _write_comparison,
    ".csv": _FOR_A_PAPER[".differences.csv"],
    **_FOR_A_PAPER,
}
WRITERS: Writers = {
    ".html": write_html,
    ".json": write_json,
    ".csv": write_csv,
    ".xml": write_junit,
    **_FOR_A_PAPER,
}


def writer_for(path: Path, writers: Writers = WRITERS) -> Callable[..., None]:
    """The longest ending that fits wins, so `.summary.csv` is not read as `.csv`."""
    fitting = [ending for ending in writers if path.name.lower().endswith(ending)]
    if not fitting:
        simple = (ending for ending in writers if ending.count(".") == 1)
        *others, last = (ending.replace(".xml", ".xml (JUnit)") for ending in simple)
        message = f"names no format to export. End it in {', '.join(others)} or {last}."
        raise InputError(Problem(message, shown(path)))
    ending = max(fitting, key=len)
    if ending[1:] in _FIGURES:
        require_matplotlib()
    return writers[ending]


def export(run: object, path: Path, writers: Writers = WRITERS) -> None:
    with replacing(path) as file:
        writer_for(path, writers)(run, file)
