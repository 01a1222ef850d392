"""List the recorded episodes whose verdicts differ between two constitutions."""

import asyncio
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from contextlib import suppress
from pathlib import Path

from moot.cli import trace_options
from moot.cli.commands import report
from moot.cli.common import DONE, UNKNOWN, notice, print_json, report_failure
from moot.cli.judge_option import judge_from
from moot.errors import InputError
from moot.report.replays import LISTED, labels, print_changes, print_diff_totals
from moot.report.text import terminal
from moot.rules.loading import load_leniently, locate
from moot.rules.review import Judge
from moot.workbench.diff import changes
from moot.workbench.replay import Totals, replay

_POLL_SECONDS = 0.2


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="a constitution")
    parser.add_argument("new", metavar="NEW", help="the same after an edit")
    trace_options.add_arguments(parser)
    report.add_flag(parser)
    parser.add_argument(
        "--watch",
        action="store_true",
        help="repeat whenever either is saved; --json prints the last",
    )


def main(arguments: Namespace) -> int:
    judge = judge_from(arguments)
    with asyncio.Runner() as runner:
        if not arguments.watch:
            return runner.run(_diff(arguments, judge))
        with suppress(KeyboardInterrupt):
            while True:
                files = _files(arguments.old) | _files(arguments.new)
                saved = _contents(files)
                try:
                    runner.run(_diff(arguments, judge))
                except InputError as error:
                    report_failure(error, as_json=arguments.json)
                print(end="", flush=True)
                notice("Watching for a save. Ctrl-C stops.\n")
                while _contents(files) == saved:
                    time.sleep(_POLL_SECONDS)
                time.sleep(_POLL_SECONDS)  # an editor may save in several writes
    return DONE


async def _diff(arguments: Namespace, judge: Judge | None) -> int:
    reading, console = trace_options.Reading(arguments), terminal(stderr=arguments.json)
    old, new = reading.constitution(arguments.old), reading.constitution(arguments.new)
    before, after, changed, directions = Totals(), Totals(), [], Counter[str]()
    kept = []
    for trace in reading:
        was, now = [await replay(rules, trace, reading.tools, judge) for rules in (old, new)]
        before.add(was)
        after.add(now)
        if found := changes(was, now):
            directions.update({"changed", *(change.direction for change in found)})
            flags = {"was_flagged": was.flagged, "flagged": now.flagged}
            entry = labels(trace) | flags | {"steps": found}
            if arguments.report:
                kept.append(report.with_timelines(entry, was, now))
            if arguments.json:
                changed.append(entry)
            elif arguments.all or directions["changed"] <= LISTED:
                print_changes(console, trace, found)
    warnings = reading.warnings(new)
    print_diff_totals(
        console, before, after, directions, len(reading.unreadable), arguments.all or arguments.json
    )
    figures = {"old": before.overall.figures(), "new": after.overall.figures()}
    notes = {"unchecked": sorted(before.unchecked | after.unchecked), "warnings": warnings}
    output = {"changed": changed, "unreadable": reading.unreadable} | figures | notes
    if arguments.json:
        print_json(output)
    if arguments.report:
        title = f"{Path(arguments.old).name} against {Path(arguments.new).name}"
        report.write_output(arguments.report, title, output | {"changed": kept})
    broken = before.overall.counts["all broken"] + after.overall.counts["all broken"]
    return UNKNOWN if broken or reading.unreadable else DONE


def _files(name: str) -> set[Path]:
    """A constitution's file, and those that it extends."""
    files = {locate(name)}
    with suppress(InputError):
        files.update(map(Path, load_leniently(name)[0].files))
    return files


def _contents(files: set[Path]) -> dict[Path, bytes]:
    found = {}
    for file in files:
        with suppress(OSError):
            found[file] = file.read_bytes()
    return found
