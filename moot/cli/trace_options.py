"""The flags that the workbench's commands share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from moot.cli.common import add_source, notice
from moot.langsmith.selection import Selection, select
from moot.report.export import page_path
from moot.traces.formats.table import READERS
from moot.workbench.mining.result import Mined
from moot.workbench.replayer import VERDICTS, Replayer
from moot.workbench.results import Reportable


def add_traces(parser: ArgumentParser, how_many: str = "+") -> None:
    parser.add_argument(
        "traces",
        nargs=how_many,
        metavar="TRACES",
        help="the conversations to read: saved runs, files or folders of messages, spans or "
        "audit logs, or langsmith:PROJECT",
    )
    add_format(parser)
    parser.add_argument(
        "--tools",
        metavar="SOURCE",
        help="take the tools' schemas from this domain, OpenAPI document or list of definitions",
    )
    add_source(parser)
    _add_selection(parser)


def _add_selection(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("which traces of a langsmith:PROJECT to read").add_argument
    when = "a date, a time (in UTC unless it says otherwise), or how long ago, such as 7d"
    add("--since", metavar="WHEN", help=f"read traces that started at or after this: {when}")
    add("--until", metavar="WHEN", help="read traces that started up to this date or time")
    add(
        "--filter",
        metavar="FILTER",
        help="""read traces whose root fits this LangSmith filter, such as 'has(tags, "prod")'""",
    )


def selection(arguments: Namespace) -> Selection:
    return select(arguments.since, arguments.until, arguments.filter)


def add_arguments(
    parser: ArgumentParser,
    how_many: str = "+",
    all_lists: str = "every trace, and not just the first 20",
) -> None:
    add_traces(parser, how_many)
    parser.add_argument(
        "--context",
        metavar="FILE",
        help="a JSON or YAML file with the context, and the time as 'now', for traces that lack "
        "their own",
    )
    parser.add_argument("--all", action="store_true", help=f"list {all_lists}")
    add_judge(parser)


def replayer(arguments: Namespace, *, feedback: bool = False) -> Replayer:
    return Replayer(
        arguments.traces,
        arguments.tools,
        arguments.judge,
        context=arguments.context,
        format=arguments.format,
        source=arguments.source,
        selection=selection(arguments),
        feedback=feedback,
    )


def add_format(parser: ArgumentParser) -> None:
    names = ", ".join(reader.name for reader in READERS)
    help_ = f"the format of the traces, if their shape should not decide: {names}"
    parser.add_argument("--format", metavar="NAME", help=help_)


def add_judge(parser: ArgumentParser) -> None:
    help_ = f"a model to review prose regulations; its verdicts are cached in {VERDICTS}"
    parser.add_argument("--judge", metavar="MODEL", help=help_)


def add_report(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--report",
        type=page_path,
        metavar="FILE",
        help="also write the result to this file, as an HTML page",
    )


def write_report(result: Reportable | Mined, out: Path | None) -> None:
    if out:
        from moot.report.html import page

        page.write_report(result, out=out)
        notice(f"Wrote {out}")
