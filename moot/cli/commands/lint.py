"""Find the mistakes in a constitution, all at once."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from moot.cli.common import DONE, FAILED, UNKNOWN, print_json
from moot.errors import InputError, Problem
from moot.formats import trustagent
from moot.formats.catalog import open_tools, own_domain
from moot.report.text import count, say, terminal
from moot.rules.constitution import Constitution, editor_schema
from moot.rules.loading import load_leniently, locate
from moot.tools.tool import Tool
from moot.traces.trace import Trace
from moot.workbench.lint import lint
from moot.workbench.shapes import observed_tools


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("constitution", nargs="?", metavar="CONSTITUTION", help="a file, or a built-in name")
    add(
        *("--domain", "--tools", "--api"),
        metavar="SOURCE",
        help="check it against a domain, an OpenAPI document or a list of tools",
    )
    add("--traces", nargs="+", default=[], metavar="TRACES", help="or against recorded episodes")
    add("--schema", action="store_true", help="print the JSON Schema of the format, for editors")


def main(arguments: Namespace) -> int:
    if arguments.schema:
        print_json(editor_schema())
        return DONE
    if not arguments.constitution:
        raise InputError("Name a constitution, such as: moot lint medicine")
    constitution, problems = _load(arguments.constitution)
    unreadable: list[Problem] = []
    tools, owner = _tools(arguments, constitution, unreadable)
    linted = lint(constitution, tools, owner, whole=not arguments.traces)
    # A regulation that did not load may be the one that covers a tool.
    found = linted.problems if problems else [*linted.problems, *linted.uncovered]
    problems = sorted([*problems, *found], key=lambda p: (p.file or "", p.line or 0))
    console = terminal(stderr=arguments.json)
    for problem in problems:
        say(console, problem, "red")
    for warning in [*linted.warnings, *unreadable]:
        say(console, f"Warning: {warning}", "yellow")
    against = f"against {owner}" if owner else "with its tools unchecked; name them with --domain"
    regulations = count(len(constitution.origins), "regulation")
    say(console, f"{count(len(problems), 'problem')} in {regulations}, {against}.", "bold")
    if arguments.json:
        rest = {"warnings": linted.warnings, "unreadable": unreadable, "against": owner or None}
        print_json({"problems": problems} | rest)
    return FAILED if problems else UNKNOWN if unreadable else DONE


def _load(name: str) -> tuple[Constitution, list[Problem]]:
    """A mistake inside the file is lint's finding. A file that cannot be opened is bad input."""
    try:
        theirs = trustagent.load_regulations(locate(name), None)
        return (theirs, []) if theirs else load_leniently(name)
    except InputError as error:
        if not all(problem.line for problem in error.problems):
            raise
        return Constitution(name, files=(str(error.problems[0].file),)), error.problems


def _tools(
    arguments: Namespace, constitution: Constitution, unreadable: list[Problem]
) -> tuple[dict[str, Tool] | None, str]:
    if arguments.domain:
        return open_tools(arguments.domain), arguments.domain
    if arguments.traces:
        from moot.workbench.sources import read_traces

        def readable() -> Iterator[Trace]:
            for found in read_traces(arguments.traces):
                if isinstance(found, Problem):
                    unreadable.append(found)
                else:
                    yield found

        return observed_tools(readable()), "this set of traces"
    domain = own_domain(constitution)
    return (domain.tools, domain.name) if domain else (None, "")
