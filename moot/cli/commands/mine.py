"""Write a constitution from your agent's good runs, with no model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from moot.cli import trace_options
from moot.cli.common import DONE, UNKNOWN, print_json
from moot.report.mined import print_mined
from moot.report.text import terminal
from moot.workbench.mining.miner import mine_traces
from moot.workbench.replayer import Replayer


def add_arguments(parser: ArgumentParser) -> None:
    trace_options.add_traces(parser)
    parser.add_argument(
        "--out",
        required=True,
        type=Path,
        metavar="FILE",
        help="write the constitution to this YAML file, which must not exist yet",
    )
    parser.add_argument(
        "--untrusted",
        action="append",
        default=[],
        metavar="FIELD",
        help="never trust values that come from this tool, or from this field of its results, "
        "such as read_inbox.body",
    )
    trace_options.add_report(parser)


def main(arguments: Namespace) -> int:
    traces = Replayer(
        arguments.traces,
        arguments.tools,
        format=arguments.format,
        source=arguments.source,
        selection=trace_options.selection(arguments),
    )
    mined = mine_traces(traces, arguments.out.expanduser(), arguments.untrusted)
    print_mined(terminal(stderr=arguments.json), mined)
    if arguments.json:
        print_json(mined.model_dump())
    trace_options.write_report(mined, arguments.report)
    return DONE if mined.ok else UNKNOWN
