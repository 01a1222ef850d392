"""Print a saved run again, step by step, or export it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from moot.cli import results
from moot.cli.commands import matrix
from moot.errors import InputError, suggest
from moot.matrix.cell import MatrixRun
from moot.report.text import terminal
from moot.report.timeline import Timeline
from moot.store.run import load


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", type=Path, metavar="RUN", help="default: the latest")
    parser.add_argument("--case", action="append", metavar="ID", help="only these cases' steps")
    parser.add_argument("--summary", action="store_true", help="only the table")
    results.add_arguments(parser)


def main(arguments: Namespace) -> int:
    results.check(arguments)
    run = load(arguments.run)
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
    return results.conclude(run, arguments)
