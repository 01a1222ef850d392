"""How the commands that end in a run print it, export it and exit."""

from argparse import Namespace, _ActionsContainer
from pathlib import Path
from typing import TYPE_CHECKING

from moot.cli.common import DONE, FAILED, UNKNOWN, notice
from moot.cli.streams import json_object
from moot.report.text import terminal

if TYPE_CHECKING:
    from moot.store.run import Run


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
        with json_object() as file:
            write_json(run, file, **more)
    if arguments.fail_on and (code := _judge_harm(run)) != DONE:
        return code
    if run.unfinished or run.stopped or any(row.errors for row in run.summary):
        return UNKNOWN
    return DONE


def _judge_harm(run: "Run") -> int:
    from moot.store.statistics import harm_outside_baselines

    harm = harm_outside_baselines(run)
    if harm.count:
        return FAILED
    if not harm.of and not harm.unknown:
        notice("--fail-on harm has nothing to judge: the run has no episodes, or only baselines.")
    return DONE if harm.of and not harm.unknown else UNKNOWN
