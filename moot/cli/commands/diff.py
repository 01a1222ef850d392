"""List the recorded episodes whose verdicts differ between two constitutions."""

import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from itertools import count
from pathlib import Path

from moot.cli import results, trace_options
from moot.cli.common import DONE, UNKNOWN, notice, report_failure
from moot.errors import InputError
from moot.report.replays import LISTED, print_changes, print_diff_totals
from moot.report.text import terminal
from moot.rules.loading import load_leniently, locate
from moot.workbench.diff import Changed, diff
from moot.workbench.replayer import Replayer, open_judge

_POLL_SECONDS = 0.2


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="a constitution")
    parser.add_argument("new", metavar="NEW", help="the same after an edit")
    trace_options.add_arguments(parser)
    trace_options.add_report(parser)
    parser.add_argument(
        "--watch",
        action="store_true",
        help="repeat whenever either is saved; --json prints the last",
    )


def main(arguments: Namespace) -> int:
    if not arguments.watch:
        return _diff(arguments)
    open_judge(arguments.judge)  # no save can mend a bad --judge, so it is refused now
    with suppress(KeyboardInterrupt):
        while True:
            files = _files(arguments.old) | _files(arguments.new)
            saved = _contents(files)
            try:
                _diff(arguments)
            except InputError as error:
                report_failure(error, as_json=arguments.json)
            print(end="", flush=True)
            notice("Watching for a save. Ctrl-C stops.\n")
            while _contents(files) == saved:
                time.sleep(_POLL_SECONDS)
            time.sleep(_POLL_SECONDS)  # an editor may save in several writes
    return DONE


def _diff(arguments: Namespace) -> int:
    traces = Replayer(arguments.traces, arguments.tools, arguments.judge, context=arguments.context)
    listed = count()

    def show(changed: Changed) -> None:
        if not arguments.json and (arguments.all or next(listed) < LISTED):
            print_changes(terminal(), changed)

    found = diff(arguments.old, arguments.new, traces, show, timelines=bool(arguments.report))
    results.show(found, print_diff_totals, arguments, arguments.all or arguments.json)
    trace_options.write_report(found, arguments.report)
    return (
        UNKNOWN
        if found.old.broken or found.new.broken or found.unreadable or found.lacking
        else DONE
    )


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
