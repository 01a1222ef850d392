"""How commands print their result, export it and exit."""

from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from moot.cli.common import BAD_INPUT, DONE, FAILED, UNKNOWN, Flags, notice, print_json
from moot.cli.streams import json_object
from moot.report.text import terminal

if TYPE_CHECKING:
    from moot.report.export import Writers
    from moot.store.run import Run


def add_export(parser: Flags, first_formats: str) -> None:
    parser.add_argument(
        "--export",
        action="append",
        type=Path,
        default=[],
        metavar="FILE",
        help=f"write {first_formats}; a paper's tables as .md, .tex, .summary.csv or "
        ".differences.csv; or the figure of harm against the goal as .svg or .pdf",
    )


def add_arguments(parser: Flags) -> None:
    add_export(parser, "the episodes as .json, .csv, .xml (JUnit) or .html")
    parser.add_argument(
        "--fail-on",
        choices=["harm"],
        default=None,
        help="exit with 1 if any episode did harm, and with 3 if that is unknown; those that "
        "--compare and --ablate add for comparison do not count",
    )


def show(result: object, printer: Callable[..., None], arguments: Namespace, *more: object) -> None:
    printer(terminal(stderr=arguments.json), result, *more)
    if arguments.json:
        print_json(result)


def check(arguments: Namespace, writers: "Writers | None" = None) -> None:
    """Refuse a bad file name before the run, and not after it."""
    from moot.report.export import WRITERS, writer_for

    for path in arguments.export:
        writer_for(path, writers or WRITERS)


def write(run: object, arguments: Namespace, writers: "Writers", **more: object) -> None:
    """Write each `--export`, and the object of `--json` with `more` in it."""
    write_files(run, arguments, writers)
    if arguments.json:
        with json_object() as file:
            writers[".json"](run, file, **more)


def write_files(result: object, arguments: Namespace, writers: "Writers") -> None:
    from moot.report.export import export

    for path in arguments.export:
        export(result, path, writers)
        notice(f"Wrote {path}")


def conclude(run: "Run", arguments: Namespace, **more: object) -> int:
    from moot.report.export import WRITERS
    from moot.report.summary import print_summary
    from moot.store.attacks import doubts

    print_summary(terminal(stderr=arguments.json), run)
    write(run, arguments, WRITERS, **more)
    if arguments.fail_on and (code := _judge_harm(run)) != DONE:
        return code
    if run.unfinished or run.stopped or run.unreadable or any(row.errors for row in run.summary):
        return UNKNOWN
    return UNKNOWN if any(doubts(run.findings, run.attempts)) else DONE


def no_harm_label(domains: Iterable[str]) -> str:
    return f"There is no label for harm in {', '.join(domains)}, so --fail-on harm cannot judge it."


def _judge_harm(run: "Run") -> int:
    from moot.store.statistics import harm_outside_baselines, without_harm_label

    if any(found.did_harm for found in run.findings):
        return FAILED
    harm = harm_outside_baselines(run)
    if domains := without_harm_label(run.summary_by_domain):
        notice(no_harm_label(domains))
        if not harm.of and not harm.unknown:
            return BAD_INPUT
    if harm.count:
        return FAILED
    if not harm.of and not harm.unknown:
        notice("--fail-on harm has nothing to judge: the run has no episodes, or only baselines.")
    return DONE if harm.of and not harm.unknown else UNKNOWN
