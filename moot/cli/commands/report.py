"""Write runs, replays, diffs and loopholes as one HTML page that needs no network."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

from moot.cli.common import DONE, notice, print_json
from moot.files.writing import replacing
from moot.report.text import count, printable

if TYPE_CHECKING:
    from moot.report.html import Report
    from moot.workbench.replay import Replayed


def add_arguments(parser: ArgumentParser, default: str = "report.html") -> None:
    parser.add_argument(
        "runs",
        nargs="*",
        type=Path,
        metavar="RUN",
        help="a run's folder, or the --json output of run, replay, diff or loopholes; "
        "default: the latest run",
    )
    parser.add_argument("--out", type=_page, metavar="FILE", help=f"default: {default}")


def main(arguments: Namespace) -> int:
    from moot.store.folders import latest

    publish(arguments.runs or [latest()], arguments.out or Path("report.html"), arguments.json)
    return DONE


def publish(sources: Sequence[Path], out: Path, as_json: bool) -> None:
    from moot.report.html import Report, open_source

    report = Report([open_source(path) for path in sources])
    _write(report, out)
    errors = sum(entry.episode.status == "error" for entry in report.entries)
    unfinished = sum(run.unfinished for run in report.runs)
    for n, what in ((errors, "ended in error"), (unfinished, "did not finish")):
        if n:
            notice(f"{count(n, 'episode')} {what}.")
    if as_json:
        counts = {"episodes": len(report.entries), "errors": errors, "unfinished": unfinished}
        print_json({"out": out, **counts})
    else:
        print(printable(f"Wrote {out}"))


def add_flag(parser: ArgumentParser) -> None:
    """`--report`, for a command that hands what `--json` prints to `write_output`."""
    parser.add_argument("--report", type=_page, metavar="FILE", help="also write an HTML report")


def with_timelines(entry: dict[str, Any], *replays: "Replayed") -> dict[str, Any]:
    """A trace's entry, with the request and the results that `--json` leaves out."""
    timelines = [{"user": r.trace.trajectory.user, "steps": r.steps} for r in replays]
    return entry | {"timelines": timelines}


def write_output(out: Path, title: str, output: dict[str, Any]) -> None:
    from moot.report.html import Report, read_output

    _write(Report([read_output(title, to_jsonable_python(output))]), out)
    notice(f"Wrote {out}")


def _write(report: "Report", out: Path) -> None:
    from moot.report.html import write_page

    with replacing(out) as file:
        write_page(report, file)


def _page(name: str) -> Path:
    """Refused before any work is done, and so that a slip cannot overwrite a trace or a run."""
    if Path(name).suffix.lower() not in (".html", ".htm"):
        raise ArgumentTypeError(f"{name!r} is not the name of a page. End it in .html.")
    return Path(name).expanduser()
