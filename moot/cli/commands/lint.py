"""Find the mistakes in a constitution, all at once."""

from argparse import ArgumentParser, Namespace

from moot.cli import results, trace_options
from moot.cli.common import DONE, FAILED, UNKNOWN, add_source, print_json
from moot.errors import InputError
from moot.report.problems import print_linted
from moot.rules.constitution import editor_schema
from moot.workbench.lint import lint


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "constitution",
        nargs="?",
        metavar="CONSTITUTION",
        help="a constitution's file, or the name of a built-in one",
    )
    add(
        "--domain",
        metavar="SOURCE",
        help="check the names and types that it uses against this domain's tools",
    )
    add(
        "--tools",
        "--api",
        metavar="SOURCE",
        help="check them against the tools in this OpenAPI document or list of definitions",
    )
    add(
        "--traces",
        nargs="+",
        default=[],
        metavar="TRACES",
        help="check them against the calls and results in these recorded conversations",
    )
    add_source(parser)
    trace_options.add_format(parser)
    add(
        "--schema",
        action="store_true",
        help="print the JSON Schema of a constitution, which gives an editor completion",
    )


def main(arguments: Namespace) -> int:
    if arguments.schema:
        print_json(editor_schema())
        return DONE
    if not arguments.constitution:
        raise InputError("Name a constitution, such as: moot lint medicine")
    flags = {name: getattr(arguments, name) for name in ("domain", "tools", "traces", "format")}
    linted = lint(arguments.constitution, **flags, source=arguments.source)
    results.show(linted, print_linted, arguments)
    return FAILED if linted.problems else UNKNOWN if linted.unreadable else DONE
