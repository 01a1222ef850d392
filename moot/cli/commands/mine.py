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
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="a new YAML file")
    parser.add_argument(
        "--untrusted",
        action="append",
        default=[],
        metavar="FIELD",
        help="a tool, or a field of its results such as read_inbox.body, that is never a source",
    )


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
    return DONE if mined.ok else UNKNOWN
