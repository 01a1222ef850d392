"""Write a run's report, and open it in the browser."""

import webbrowser
from argparse import ArgumentParser, Namespace

from moot.cli.commands import report
from moot.cli.common import DONE, notice
from moot.store.folders import RUNS, latest


def add_arguments(parser: ArgumentParser) -> None:
    report.add_arguments(parser, "report.html in the run's folder")


def main(arguments: Namespace) -> int:
    sources = arguments.runs or [latest()]
    folder = sources[0] if len(sources) == 1 and sources[0].is_dir() else RUNS.parent
    out = arguments.out or folder / "report.html"
    report.publish(sources, out, arguments.json)
    if not webbrowser.open(address := out.resolve().as_uri()):
        notice(f"No browser could be started. Open {address}")
    return DONE
