"""Review recorded episodes again, under a constitution."""

import asyncio
import json
from argparse import ArgumentParser, Namespace
from typing import TextIO

from pydantic_core import to_jsonable_python

from moot.cli import trace_options
from moot.cli.commands import report
from moot.cli.common import DONE, UNKNOWN
from moot.cli.judge_option import judge_from
from moot.cli.streams import json_object
from moot.report.replays import LISTED, describe, print_flagged, print_totals
from moot.report.text import terminal
from moot.workbench.replay import Totals, replay


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("constitution", metavar="CONSTITUTION", help="a file, or a built-in name")
    trace_options.add_arguments(parser)
    report.add_flag(parser)


def main(arguments: Namespace) -> int:
    with json_object() as file:
        return asyncio.run(_replay(arguments, file))


async def _replay(arguments: Namespace, file: TextIO) -> int:
    """Episodes are written as they are reviewed, so memory stays flat. Only a report keeps them."""
    reading, judge = trace_options.Reading(arguments), judge_from(arguments)
    constitution = reading.constitution(arguments.constitution)
    console, totals, listed = terminal(stderr=arguments.json), Totals(), {True: 0, False: 0}
    kept = []
    if arguments.json:
        print('{"episodes": [', file=file)
    for n, trace in enumerate(reading):
        replayed = await replay(constitution, trace, reading.tools, judge)
        totals.add(replayed)
        if arguments.report:
            kept.append(report.with_timelines(describe(replayed), replayed))
        if arguments.json:
            print("," * bool(n) + json.dumps(describe(replayed)), file=file)
        elif replayed.flagged and (arguments.all or listed[replayed.broken] < LISTED):
            listed[replayed.broken] += 1
            print_flagged(console, replayed)
    warnings = reading.warnings(constitution)
    print_totals(
        console, totals, len(reading.unreadable), None if arguments.json else sum(listed.values())
    )
    if arguments.json or arguments.report:
        rest = {
            "unreadable": reading.unreadable,
            "summary": totals.overall.figures(),
            "by_model": {model: tally.figures() for model, tally in totals.by_model.items()},
            "fired": totals.fired,
            "unchecked": sorted(totals.unchecked),
            "warnings": warnings,
        }
        if arguments.json:
            print(f"], {json.dumps(to_jsonable_python(rest))[1:]}", file=file)
        if arguments.report:
            title = f"Replay under {constitution.name}"
            report.write_output(arguments.report, title, {"episodes": kept} | rest)
    return UNKNOWN if reading.unreadable or totals.overall.counts["all broken"] else DONE
