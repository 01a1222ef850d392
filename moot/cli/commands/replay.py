"""Review recorded conversations under a constitution, and show what it would have stopped."""

from argparse import ArgumentParser, Namespace
from collections import Counter

from moot.cli import trace_options
from moot.cli.common import DONE, FAILED, UNKNOWN, notice
from moot.cli.streams import json_object
from moot.report.export import JsonStream
from moot.report.replays import LISTED, print_flagged, print_totals, print_violations
from moot.report.text import terminal
from moot.workbench.replay import Replayed
from moot.workbench.totals import describe, replay_all


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "constitution",
        metavar="CONSTITUTION",
        help="a constitution's file, or the name of a built-in one",
    )
    trace_options.add_arguments(
        parser,
        all_lists="every violation and unchecked call, and not just the first stop in each of "
        "the first 20 flagged traces",
    )
    trace_options.add_report(parser)
    parser.add_argument(
        "--fail-on",
        choices=["flagged"],
        help="exit with 1 if the constitution would have stopped any call",
    )
    parser.add_argument(
        "--feedback",
        action="store_true",
        help="write what is found onto the traces of a langsmith:PROJECT, as feedback",
    )


def main(arguments: Namespace) -> int:
    traces = trace_options.replayer(arguments, feedback=arguments.feedback)
    console, listed = terminal(stderr=arguments.json), Counter[bool]()

    def show(replayed: Replayed) -> None:
        if stream:
            stream.add(describe(replayed).model_dump())
        elif arguments.all:
            print_violations(console, replayed)
        elif replayed.flagged and listed[replayed.broken] < LISTED:
            listed[replayed.broken] += 1  # counted apart, so that a broken check is always shown
            print_flagged(console, replayed)

    with json_object() as file:
        stream = JsonStream(file, "episodes") if arguments.json else None
        result = replay_all(arguments.constitution, traces, show, keep=bool(arguments.report))
        print_totals(console, result, None if stream or arguments.all else listed.total())
        if stream:
            stream.end(result.model_dump(exclude={"episodes"}))
    trace_options.write_report(result, arguments.report)
    if written := result.feedback:
        counts = f"{written.written:,} traces written, {written.unchanged:,} had it already"
        notice(f"Feedback: {counts}, {written.unwritten:,} not written.")
    if arguments.fail_on and result.summary.all_flagged.count:
        return FAILED
    if written and written.unwritten:
        return UNKNOWN
    unchecked = result.lacking or result.not_added_up
    return UNKNOWN if unchecked or result.unreadable or result.summary.broken else DONE
