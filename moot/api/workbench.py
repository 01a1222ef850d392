"""The commands that need no model, as functions. Importing this does not import LangChain."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from moot.api.entry import entry_point
from moot.jobs.options import several
from moot.langsmith.selection import When, select
from moot.report import notebook
from moot.report.export import page_path
from moot.store.comparison import compare as compare_runs
from moot.suites.trace_sources import Source
from moot.workbench.coverage import coverage as measure_coverage
from moot.workbench.diff import Changed, Diff
from moot.workbench.diff import diff as diff_traces
from moot.workbench.gate.verdict import FailOn
from moot.workbench.lint import lint as lint_file
from moot.workbench.loopholes import Loopholes, Searched, find_loopholes
from moot.workbench.mining.miner import mine_traces
from moot.workbench.mining.result import Mined
from moot.workbench.replay import Replayed
from moot.workbench.replayer import Replayer
from moot.workbench.results import ResultList
from moot.workbench.supplied import ContextSource
from moot.workbench.testing import test as run_tests
from moot.workbench.totals import Replay, replay_all

notebook.register()

lint = entry_point(lint_file)
test = entry_point(run_tests)
coverage = entry_point(measure_coverage)
compare = entry_point(compare_runs)


@entry_point
def replay(
    constitution: str | Path,
    *traces: Source,
    tools: str | Path | None = None,
    judge: Any = None,
    context: ContextSource | None = None,
    format: str | None = None,
    source: str | Path | None = None,
    since: When | None = None,
    until: When | None = None,
    filter: str | None = None,
    feedback: bool = False,
    config: str | Path | None = None,
) -> ResultList[Replayed, Replay]:
    """Review recorded episodes again, as `moot replay` does. An unreadable trace raises."""
    found = ResultList[Replayed, Replay]()
    recorded = Replayer(
        traces,
        tools,
        judge,
        strict=True,
        context=context,
        format=format,
        source=source,
        selection=select(since, until, filter),
        feedback=feedback,
    )
    found.result = replay_all(constitution, recorded, found.append, keep=True)
    return found


@entry_point
def mine(
    *traces: Source,
    out: str | Path | None = None,
    tools: str | Path | None = None,
    untrusted: str | Sequence[str] = (),
    format: str | None = None,
    source: str | Path | None = None,
    since: When | None = None,
    until: When | None = None,
    filter: str | None = None,
) -> Mined:
    """A constitution from good runs, as `moot mine` writes it. An unreadable trace raises."""
    recorded = Replayer(
        traces,
        tools,
        strict=True,
        format=format,
        source=source,
        selection=select(since, until, filter),
    )
    return mine_traces(recorded, Path(out).expanduser() if out else None, several(untrusted))


@entry_point
def diff(
    old: str | Path,
    new: str | Path,
    *traces: Source,
    tools: str | Path | None = None,
    judge: Any = None,
    context: ContextSource | None = None,
    domain: str | Path | None = None,
    fail_on: FailOn | None = None,
    format: str | None = None,
    source: str | Path | None = None,
    since: When | None = None,
    until: When | None = None,
    filter: str | None = None,
    config: str | Path | None = None,
) -> ResultList[Changed, Diff]:
    """The recorded episodes whose verdicts differ between two constitutions. `.result.gate` says
    what was done to each regulation, and with `fail_on`, `.ok` says whether the edit passes."""
    found = ResultList[Changed, Diff]()
    recorded = Replayer(
        traces,
        tools,
        judge,
        strict=True,
        context=context,
        format=format,
        source=source,
        selection=select(since, until, filter),
    )
    found.result = diff_traces(
        old, new, recorded, found.append, timelines=True, domain=domain, fail_on=fail_on
    )
    return found


@entry_point
def loopholes(
    domain: str | Path | Sequence[str | Path],
    *,
    case: str | int | Sequence[str | int] = (),
    constitution: str | Path | None = None,
    depth: int | None = None,
    max_states: int | None = None,
    save: str | Path | None = None,
    executor: str = "local",
    report: str | Path | None = None,
    source: str | Path | None = None,
) -> ResultList[Searched, Loopholes]:
    """A search of each case. Read `exhaustive` beside `loophole`."""
    file, page = Path(save).expanduser() if save else None, page_path(report) if report else None
    result = find_loopholes(
        several(domain),
        several(case),
        constitution,
        depth,
        max_states,
        file,
        executor,
        source=source,
    )
    found = ResultList[Searched, Loopholes](result.searches)
    found.result = result
    if page:
        from moot.report.html.page import write_report

        write_report(result, out=page)
    return found
