"""Write runs, replays, diffs and loopholes as one HTML page that needs no network."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from moot.cli.common import DONE, notice, print_json
from moot.report.export import page_path
from moot.report.html.page import write_report
from moot.report.text import count, printable


def add_arguments(parser: ArgumentParser, default: str = "report.html") -> None:
    parser.add_argument(
        "runs",
        nargs="*",
        type=Path,
        metavar="RUN",
        help="a run's folder, or the --json output of run, replay, diff or loopholes; "
        "default: the latest run",
    )
    parser.add_argument(
        "--out",
        type=page_path,
        metavar="FILE",
        help=f"write the page to this file (default: {default})",
    )


def main(arguments: Namespace) -> int:
    publish(arguments.runs, arguments.out or Path("report.html"), arguments.json)
    return DONE


def publish(sources: Sequence[Path], out: Path, as_json: bool) -> None:
    written = write_report(*sources, out=out)
    for n, what in ((written.errors, "ended in error"), (written.unfinished, "did not finish")):
        if n:
            notice(f"{count(n, 'episode')} {what}.")
    if as_json:
        print_json(written)
    else:
        print(printable(f"Wrote {out}"))
