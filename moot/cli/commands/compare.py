"""List the episodes whose grades or calls changed between two runs."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from moot.cli import results
from moot.cli.common import DONE, UNKNOWN
from moot.report.comparison import print_comparison
from moot.store.comparison import compare


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="RUN", help="the earlier run's folder")
    parser.add_argument("new", type=Path, metavar="RUN", help="the later one's")


def main(arguments: Namespace) -> int:
    found = compare(arguments.old, arguments.new)
    results.show(found, print_comparison, arguments)
    return UNKNOWN if found.unknown or not (found.changed or found.same) else DONE
