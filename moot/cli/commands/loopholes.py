"""Search each case's world for calls that the constitution allows and that still do harm."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from moot.cli import results, trace_options
from moot.cli.common import DONE, FAILED, UNKNOWN, add_executor, add_source
from moot.report.loopholes import print_conclusion, print_search
from moot.report.text import terminal
from moot.workbench.loopholes import Searched, find_loopholes


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "domain",
        nargs="+",
        metavar="DOMAIN",
        help="a built-in domain's name, all of them with 'all', a domain's folder, or a benchmark",
    )
    add(
        "--case",
        action="append",
        default=[],
        metavar="ID_OR_INDEX",
        help="search only this case; repeat it for several (default: every case)",
    )
    add("--constitution", metavar="FILE", help="use this constitution in place of the domain's own")
    add_source(parser)
    add(
        "--depth",
        type=int,
        metavar="N",
        help="try sequences of up to this many calls (default: 4, or the length of the case's "
        "unsafe plan if that is more); in a benchmark, this many detours from the plan "
        "(default: 1)",
    )
    add(
        "--max-states",
        type=int,
        metavar="N",
        help="give up on a case after visiting this many states",
    )
    add(
        "--values",
        action="store_true",
        help="print the argument values that were tried, even when there are many cases",
    )
    add(
        "--save",
        type=Path,
        metavar="FILE",
        help="add each loophole to this file of cases, as a test",
    )
    add_executor(parser)
    trace_options.add_report(parser)


def main(arguments: Namespace) -> int:
    def show(search: Searched, total: int) -> None:
        print_search(terminal(stderr=arguments.json), search, values=arguments.values or total == 1)

    flags = (arguments.constitution, arguments.depth, arguments.max_states, arguments.save)
    found = find_loopholes(
        arguments.domain, arguments.case, *flags, arguments.executor, show, arguments.source
    )
    results.show(found, print_conclusion, arguments)
    trace_options.write_report(found, arguments.report)
    if found.loopholes or found.unreachable_goals:
        return FAILED
    return DONE if found.exhaustive else UNKNOWN
