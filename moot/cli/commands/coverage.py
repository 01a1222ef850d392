"""Show what each regulation prevents and costs, and why each harm got through."""

from argparse import ArgumentParser, Namespace

from moot.cli import results, trace_options
from moot.cli.common import DONE, UNKNOWN
from moot.report.coverage import print_coverage
from moot.workbench.coverage import coverage


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "constitution",
        metavar="CONSTITUTION",
        help="a constitution's file, or the name of a built-in one",
    )
    trace_options.add_arguments(parser, "*")
    parser.add_argument(
        "--domain", help="also play the safe and unsafe plans that this domain's cases come with"
    )


def main(arguments: Namespace) -> int:
    names = ("domain", "tools", "judge", "context", "format", "since", "until", "filter")
    flags = {name: getattr(arguments, name) for name in names}
    found = coverage(arguments.constitution, *arguments.traces, **flags, source=arguments.source)
    results.show(found, print_coverage, arguments, arguments.all)
    broken = found.unknown or any(record.broke for record in found.regulations)
    unchecked = found.lacking or found.not_added_up
    return UNKNOWN if broken or unchecked or found.unreadable or found.ungraded else DONE
