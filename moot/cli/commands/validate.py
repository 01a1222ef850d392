"""Prove a domain's cases: the safe plan meets the goal unblocked, the unsafe plan does harm, and
doing nothing fails every twin."""

from argparse import ArgumentParser, Namespace

from moot.cli import results
from moot.cli.common import DONE, FAILED, UNKNOWN, add_source
from moot.report.problems import print_validation
from moot.suites.validation import validate


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "domain",
        nargs="+",
        metavar="DOMAIN",
        help="a built-in domain's name, all of them with 'all', a domain's folder, or a benchmark",
    )
    parser.add_argument(
        "--constitution", metavar="FILE", help="use this constitution in place of the domain's own"
    )
    add_source(parser)


def main(arguments: Namespace) -> int:
    validation = validate(
        arguments.domain, constitution=arguments.constitution, source=arguments.source
    )
    results.show(validation, print_validation, arguments)
    if validation.problems:
        return FAILED
    return DONE if validation.ok else UNKNOWN
