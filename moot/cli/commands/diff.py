"""Show what an edit to a constitution loosens or tightens, and the episodes that it changes."""

import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from itertools import count
from pathlib import Path

from moot.cli import results, trace_options
from moot.cli.common import DONE, FAILED, UNKNOWN, notice, report_failure
from moot.errors import InputError
from moot.report.gate_markdown import markdown, write_markdown
from moot.report.replays import LISTED, print_changes, print_diff_totals
from moot.report.text import terminal
from moot.rules.loading import load_leniently, locate
from moot.workbench.diff import Changed, diff
from moot.workbench.gate.revisions import is_a_revision
from moot.workbench.replayer import open_judge

_POLL_SECONDS = 0.2


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "old",
        metavar="OLD",
        help="the constitution before the edit: a file, a git revision of NEW such as "
        "origin/main, or REV:PATH",
    )
    parser.add_argument("new", metavar="NEW", help="the constitution after the edit")
    trace_options.add_arguments(parser, "*")
    parser.add_argument(
        "--domain",
        help="take the tools from this domain, so that only calls which fit them are tried",
    )
    parser.add_argument(
        "--fail-on",
        choices=["looser", "stricter", "changed"],
        help="exit with 1 if the edit is of this kind, or if its kind cannot be told",
    )
    parser.add_argument(
        "--markdown",
        metavar="FILE",
        help="write a summary for a pull request to this file, or with - print it",
    )
    trace_options.add_report(parser)
    parser.add_argument(
        "--watch",
        action="store_true",
        help="compare again whenever either file is saved; with --json, only the last is printed",
    )


def main(arguments: Namespace) -> int:
    if arguments.json and arguments.markdown == "-":
        raise InputError(
            "--json and --markdown - both need standard output. Give --markdown a file."
        )
    if not arguments.watch:
        return _diff(arguments)
    open_judge(arguments.judge)  # no save can mend a bad --judge, so it is refused now
    with suppress(KeyboardInterrupt):
        while True:
            files = _files(arguments.new)
            files |= set() if is_a_revision(arguments.old) else _files(arguments.old)
            saved = _contents(files)
            try:
                _diff(arguments)
            except InputError as error:
                report_failure(error, as_json=arguments.json)
            print(end="", flush=True)
            notice("Watching for a save. Ctrl-C stops.\n")
            while _contents(files) == saved:
                time.sleep(_POLL_SECONDS)
            time.sleep(_POLL_SECONDS)  # an editor may save in several writes
    return DONE


def _diff(arguments: Namespace) -> int:
    traces = trace_options.replayer(arguments)
    listed, as_markdown = count(), arguments.markdown == "-"

    def show(changed: Changed) -> None:
        if not (arguments.json or as_markdown) and (arguments.all or next(listed) < LISTED):
            print_changes(terminal(), changed)

    found = diff(
        arguments.old,
        arguments.new,
        traces,
        show,
        timelines=bool(arguments.report or arguments.json),
        domain=arguments.domain,
        fail_on=arguments.fail_on,
    )
    if as_markdown:
        print(markdown(found), end="")
    else:
        results.show(found, print_diff_totals, arguments, arguments.all or arguments.json)
        if arguments.markdown:
            write_markdown(found, Path(arguments.markdown))
    trace_options.write_report(found, arguments.report)
    if found.failed:
        return FAILED
    return UNKNOWN if found.unknown else DONE


def _files(name: str) -> set[Path]:
    """A constitution's file, and those that it extends."""
    files = {locate(name)}
    with suppress(InputError):
        files.update(map(Path, load_leniently(name)[0].files))
    return files


def _contents(files: set[Path]) -> dict[Path, bytes]:
    found = {}
    for file in files:
        with suppress(OSError):
            found[file] = file.read_bytes()
    return found
