"""Print a saved run again, step by step, or export it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from moot.cli import results
from moot.cli.commands import matrix
from moot.cli.common import DONE, print_json
from moot.errors import InputError, suggest
from moot.matrix.cell import MatrixRun
from moot.report.attacks import print_saved_attacks
from moot.report.studies import print_provenance
from moot.report.text import terminal
from moot.report.timeline import Timeline
from moot.store.provenance import provenance
from moot.store.run import Run, load


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "run",
        nargs="?",
        type=Path,
        metavar="RUN",
        help="a saved run's folder (default: the latest run)",
    )
    parser.add_argument(
        "--case",
        action="append",
        metavar="ID",
        help="show the steps of only this case; repeat it for several",
    )
    parser.add_argument("--summary", action="store_true", help="show only the table, and no steps")
    parser.add_argument(
        "--config", action="store_true", help="print a study file that runs the same episodes again"
    )
    results.add_arguments(parser)


def main(arguments: Namespace) -> int:
    results.check(arguments)
    run = load(arguments.run)
    if arguments.config:
        return _print_study(run, arguments)
    if (cells := MatrixRun(run.folder)).exists and not any(run):
        return matrix.show(cells, arguments)
    if arguments.case:
        ids = {episode.case for episode in run}
        if unknown := [name for name in arguments.case if name not in ids]:
            raise InputError(f"This run has no case '{unknown[0]}'. {suggest(unknown[0], ids)}")
    if not (arguments.json or arguments.summary or arguments.export):
        console = terminal()
        for episode in run:
            if not arguments.case or episode.case in arguments.case:
                Timeline(console, episode.title).finish(episode)
    made_with = provenance(run)
    if not arguments.summary:
        print_saved_attacks(terminal(stderr=arguments.json), run)
        print_provenance(terminal(stderr=arguments.json), made_with)
    return results.conclude(run, arguments, provenance=made_with)


def _print_study(run: Run, arguments: Namespace) -> int:
    from moot.suites.studies.writing import write_study

    if arguments.case or arguments.summary or arguments.export or arguments.fail_on:
        raise InputError("--config prints only the study. Drop the other flags, apart from --json.")
    written = write_study(run)
    if arguments.json:
        study = {"study": written.study, "text": written.text, "warnings": written.warnings}
        print_json(study | {"provenance": written.made_with})
    else:
        print(written.text, end="")
    return DONE
