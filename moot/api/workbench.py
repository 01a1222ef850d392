"""The workbench's commands, as functions."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from moot.api.entry import entry_point
from moot.concurrency import wait_for
from moot.errors import InputError, Problem
from moot.formats.catalog import choose_cases, constitution_for, open_constitution, open_domains
from moot.jobs.options import several
from moot.report import notebook
from moot.store.run import Run
from moot.traces.trace import Trace
from moot.workbench import replay as replaying
from moot.workbench.diff import Changed, changes
from moot.workbench.loopholes import Searched, search_case
from moot.workbench.replay import Replayed
from moot.workbench.sources import read_traces

notebook.register()


@entry_point
def replay(constitution: str | Path, *traces: Run | str | Path) -> list[Replayed]:
    """Review recorded episodes again. Prose is left unchecked, and an unreadable trace raises."""
    rules = open_constitution(constitution)
    return [wait_for(replaying.replay(rules, trace, {})) for trace in _traces(traces)]


@entry_point
def diff(old: str | Path, new: str | Path, *traces: Run | str | Path) -> list[Changed]:
    """The recorded episodes whose verdicts differ between two constitutions."""
    pairs = zip(replay(old, *traces), replay(new, *traces), strict=True)
    return [Changed(was.trace, found) for was, now in pairs if (found := changes(was, now))]


@entry_point
def loopholes(
    domain: str | Path,
    *,
    case: str | int | Sequence[str | int] = (),
    constitution: str | Path | None = None,
    depth: int | None = None,
) -> list[Searched]:
    """A search of each case. Read `exhaustive` beside `loophole`."""
    chosen = choose_cases(open_domains([domain]), several(case))
    rules = {opened: constitution_for(opened, constitution) for opened, _ in chosen}
    return [search_case(d, each, rules[d], depth) for d, cases in chosen for each in cases]


def _traces(sources: Sequence[Run | str | Path]) -> Iterator[Trace]:
    for found in read_traces(s.folder if isinstance(s, Run) else s for s in sources):
        if isinstance(found, Problem):
            raise InputError(found)
        yield found
