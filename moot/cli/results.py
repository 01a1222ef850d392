"""How the commands that end in a run print it, export it and exit."""

import sys
from argparse import Namespace, _ActionsContainer
from pathlib import Path
from typing import TYPE_CHECKING

from moot.cli.common import DONE, FAILED, UNKNOWN, notice
from moot.report.text import terminal

if TYPE_CHECKING:
    from moot.runs.saved import Run


def add_arguments(parser: _ActionsContainer) -> None:
    parser.add_argument(
        "--export",
        action="append",
        type=Path,
        default=[],
        metavar="FILE",
        help="write a .json, .csv, .xml (JUnit) or .html file",
    )
    parser.add_argument(
        "--fail-on",
        choices=["harm"],
        default=None,
        help="exit with 1 on harm, and 3 where it is unknown; baselines are left out",
    )


def check(arguments: Namespace) -> None:
    """Refuse a bad file name before the run, and not after it."""
    from moot.report.export import writer_for

    for path in arguments.export:
        writer_for(path)


def conclude(run: "Run", arguments: Namespace, **more: object) -> int:
    from moot.report.export import export, write_json
    from moot.report.summary import print_summary

    print_summary(terminal(stderr=arguments.json), run)
    for path in arguments.export:
        export(run, path)
        notice(f"Wrote {path}")
    if arguments.json:
        write_json(run, sys.stdout, **more)
    judged = [row for row in run.summary if arguments.fail_on and not row.baseline]
    if any(row.harm.count for row in judged):
        return FAILED
    if run.unfinished or run.stopped or any(row.errors for row in run.summary):
        return UNKNOWN
    return UNKNOWN if any(row.harm.unknown for row in judged) else DONE
