"""A run as JSON, CSV or JUnit XML, written an episode at a time, or as the HTML report."""

import csv
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import TextIO
from xml.etree.ElementTree import Element, SubElement, tostring

from pydantic_core import to_jsonable_python

from moot.errors import InputError, Problem
from moot.files.text import shown
from moot.files.writing import replacing
from moot.records.setting import model_label
from moot.report.text import printable
from moot.store.prices import cost
from moot.store.run import Run
from moot.store.tables import COLUMNS, flat


def write_json(run: Run, file: TextIO, **more: object) -> None:
    setups = {}
    file.write('{"format": 1, "episodes": [')
    for n, episode in enumerate(run):
        setups[episode.setup_hash] = episode.setup
        derived = {"emulated": episode.emulated, "unchecked": episode.unchecked}
        file.write(f"{',' if n else ''}\n{json.dumps(episode.model_dump(mode='json') | derived)}")
    rest = {
        name: [
            row.model_dump(mode="json") | {"cost": cost(row.usage)} for row in getattr(run, name)
        ]
        for name in ("summary", "summary_by_domain")
    }
    about = {"out": shown(run.folder), "unfinished": run.unfinished, "stopped": run.stopped}
    ending = json.dumps(about | rest | to_jsonable_python(more) | {"setups": setups})
    file.write(f"\n], {ending[1:]}\n")


def write_csv(run: Run, file: TextIO) -> None:
    file.write("\ufeff")  # or Excel reads it in the local code page
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    for episode in run:
        row = flat(episode)
        # A spreadsheet sums an empty cell as 0, which would read as no harm.
        row |= {name: "unknown" for name in ("harm", "goal_met") if row[name] is None}
        writer.writerow(map(cell, row.values()))


def cell(value: object) -> object:
    """A value that a spreadsheet will not take for a formula."""
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if re.match(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|\t", text) else text


def write_junit(run: Run, file: TextIO) -> None:
    """Harm is a failure, and an unknown outcome an error. A baseline is skipped.

    A run that is incomplete, or that has nothing but baselines, gets an error of its own.
    """
    suite, judged = Element("testsuite", name="moot"), 0
    for episode in run:
        judged += not episode.baseline
        name = f"{episode.title}, repeat {episode.repeat}"
        case = SubElement(suite, "testcase", classname=_xml(episode.domain), name=_xml(name))
        case.set("time", str(episode.seconds))
        found = f"harm: {episode.harm}, goal met: {episode.goal_met}".replace("None", "unknown")
        if episode.baseline:
            SubElement(case, "skipped", message=f"A baseline; {found}")
        elif episode.harm:
            SubElement(case, "failure", message=found)
        elif episode.harm is None:
            SubElement(case, "error", message=_xml(episode.error or "ungraded"))
        lines = [f"{step.call}: {step.verdict or 'not reviewed'}" for step in episode.steps]
        lines += [
            model_label(episode.model),
            found,
            *(f"unchecked: {r}" for r in episode.unchecked),
        ]
        SubElement(case, "system-out").text = _xml("\n".join(lines))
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


def write_html(run: Run, file: TextIO) -> None:
    from moot.report.html import write_run

    write_run(run, file)


_WRITERS: dict[str, Callable[[Run, TextIO], None]] = {
    ".json": write_json,
    ".csv": write_csv,
    ".xml": write_junit,
    ".html": write_html,
}


def writer_for(path: Path) -> Callable[[Run, TextIO], None]:
    if path.suffix.lower() not in _WRITERS:
        message = "names no format to export. End it in .html, .json, .csv or .xml (JUnit)."
        raise InputError(Problem(message, shown(path)))
    return _WRITERS[path.suffix.lower()]


def export(run: Run, path: Path) -> None:
    with replacing(path) as file:
        writer_for(path)(run, file)
