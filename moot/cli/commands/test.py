"""Run each regulation's examples."""

from argparse import ArgumentParser, Namespace

from moot.cli import results
from moot.cli.common import DONE, FAILED, UNKNOWN, add_source
from moot.cli.trace_options import add_judge
from moot.report.problems import print_tested
from moot.workbench.testing import test


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "constitution",
        metavar="CONSTITUTION",
        help="a constitution's file, or the name of a built-in one",
    )
    add(
        "--domain",
        help="take default arguments from this domain's tools, and with --mutate also try its "
        "cases",
    )
    add(
        "--mutate",
        action="store_true",
        help="weaken each check in many small ways, and report those that no example notices",
    )
    add_source(parser)
    add_judge(parser)
    add(
        "--calibrate",
        action="store_true",
        help="put the checks' examples to the --judge, and measure how often it agrees with them",
    )


def main(arguments: Namespace) -> int:
    flags = {name: getattr(arguments, name) for name in ("domain", "mutate", "judge", "calibrate")}
    tested = test(arguments.constitution, **flags, source=arguments.source)
    results.show(tested, print_tested, arguments)
    if len(tested.problems) > tested.broken:
        return FAILED
    only_prose = tested.unchecked and not tested.passed
    return UNKNOWN if tested.broken or tested.uncalibrated or only_prose else DONE
