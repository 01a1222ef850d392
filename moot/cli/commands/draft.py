"""Have a model propose regulations, from a policy in prose, a harmful episode or a loophole. Only
proposals that pass lint and their examples are shown, and nothing is written unless you say so."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from moot.cli import trace_options
from moot.cli.common import DONE, FAILED, UNKNOWN, add_source, notice, print_json
from moot.files.text import shown
from moot.report.drafts import print_drafted
from moot.report.text import terminal
from moot.workbench.drafting import draft


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "traces",
        nargs="*",
        metavar="TRACES",
        help="recorded conversations, to show what each proposal would have changed",
    )
    add(
        "--domain",
        "--tools",
        metavar="SOURCE",
        help="take the tools from this domain, OpenAPI document or list (default: those in TRACES)",
    )
    add_source(parser)
    source = parser.add_mutually_exclusive_group(required=True).add_argument
    source(
        "--policy",
        type=Path,
        metavar="FILE",
        help="draft regulations from the policy that this file states in prose",
    )
    source(
        "--harm",
        action="store_true",
        help="draft regulations against the harmful episodes among TRACES",
    )
    source(
        "--loopholes",
        action="store_true",
        help="draft regulations against the loopholes that a search of the domain finds",
    )
    add(
        "--case",
        action="append",
        default=[],
        metavar="ID",
        help="draft only against what went wrong in this case; repeat it for several",
    )
    add("--constitution", metavar="FILE", help="the constitution to add the proposals to")
    trace_options.add_format(parser)
    add(
        "--model",
        default="local",
        help="the model that drafts (default: local, which is too small to do it well)",
    )
    add(
        "--write",
        type=Path,
        metavar="FILE",
        help="save the constitution, with the proposals added, as this file",
    )


def main(arguments: Namespace) -> int:
    names = ("domain", "policy", "harm", "loopholes", "case", "constitution", "model", "write")
    drafted = draft(
        *arguments.traces,
        format=arguments.format,
        source=arguments.source,
        **{name: getattr(arguments, name) for name in names},
    )
    print_drafted(terminal(stderr=arguments.json or bool(drafted.error)), drafted)
    if drafted.proposals and arguments.write:
        notice(f"Wrote {shown(arguments.write)}")
    elif drafted.proposals:
        notice("Nothing was written. Copy what you want, or give --write FILE.")
    if arguments.json:
        print_json(drafted.model_dump(exclude={"unreadable" if drafted.error else "error"}))
    return DONE if drafted.ok else UNKNOWN if drafted.error or drafted.proposals else FAILED
