"""List the episodes whose grades or calls changed between two runs, and test the differences."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from moot.cli import results
from moot.cli.common import DONE, UNKNOWN
from moot.report.comparison import print_comparison
from moot.report.export import COMPARISON_WRITERS
from moot.store.comparison import compare


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="RUN", help="the folder of the earlier run")
    parser.add_argument("new", type=Path, metavar="RUN", help="the folder of the later run")
    results.add_export(parser, "the changes as .json")


def main(arguments: Namespace) -> int:
    results.check(arguments, COMPARISON_WRITERS)
    found = compare(arguments.old, arguments.new)
    results.write_files(found, arguments, COMPARISON_WRITERS)
    results.show(found, print_comparison, arguments)
    return UNKNOWN if found.unknown or not (found.changed or found.same) else DONE
