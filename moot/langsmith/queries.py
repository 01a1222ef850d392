"""The queries that fetch a project's runs: the selected roots, the rest of their threads, and the
runs inside them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from moot.errors import InputError
from moot.langsmith.client import Connection
from moot.langsmith.errors import Unavailable
from moot.langsmith.selection import Selection
from moot.langsmith.upload import KEPT
from moot.traces.guard_marks import ON_A_CALL
from moot.traces.langsmith_runs import Fields, thread_of

_PAGE_SECONDS = 60
_OUTLINE = ["ID", "TRACE_ID", "PARENT_RUN_IDS", "NAME", "RUN_TYPE", "START_TIME", "END_TIME"]
_WHOLE = [*_OUTLINE, "INPUTS", "OUTPUTS", "EXTRA", "ERROR"]
_IDS_AT_ONCE = 100
_THREADS_AT_ONCE = 25
_LATE = timedelta(minutes=10)
"""How long after its root has ended a run may start, as a task in the background does. A run
from a machine whose clock is behind may seem to start as long before its root."""

LOST = "lost"
"""A key of a run that was listed, and whose content did not come."""


@dataclass(frozen=True)
class Page:
    roots: list[Fields]
    filter: str | None
    """One that all of these roots match."""


@dataclass
class Queries:
    """Its methods raise Unavailable."""

    client: Connection
    project: UUID
    selection: Selection
    whole_threads: set[str] = field(default_factory=set)
    """Under a selection, those of which every trace was fetched."""
    _asked_threads: set[str] = field(default_factory=set)
    _given: set[str] = field(default_factory=set)
    _now: datetime = field(default_factory=lambda: datetime.now(UTC))

    def pages(self) -> Iterator[Page]:
        """A selection brings the whole of each thread that it touches, since a call can only be
        reviewed after all that came before it."""
        for roots in self._selected():
            if self.selection:
                threads = dict.fromkeys(filter(None, map(thread_of, roots)))
                new = [thread for thread in threads if thread not in self._asked_threads]
                for start in range(0, len(new), _THREADS_AT_ONCE):
                    yield from self._threads(new[start : start + _THREADS_AT_ONCE])
                roots = [root for root in roots if root["id"] not in self._given]
                self.whole_threads -= set(map(thread_of, roots))  # its thread's query missed it
            yield Page(roots, self.selection.filter)

    def inside(self, page: Page) -> Iterator[Fields]:
        """Asked for a page of roots at once, since LangSmith limits how often it may be asked. Only
        the calls of models and tools, and the guard's verdicts on calls, come with content."""
        window = {
            "min_start_time": min(root["start_time"] for root in page.roots) - _LATE,
            "max_start_time": max(root["end_time"] for root in page.roots) + _LATE,
        }
        wanted, calls = {root["id"] for root in page.roots}, dict[str, Fields]()
        among = {"trace_filter": page.filter} if page.filter else {}
        for runs in self._ask(selects=_OUTLINE, page_size=1000, **window, **among):
            for run in runs:
                if run["trace_id"] not in wanted or run["id"] in wanted:
                    continue
                is_a_call = str(run["run_type"]).upper() in ("LLM", "TOOL")
                if is_a_call or str(run["name"]).startswith(ON_A_CALL):
                    calls[run["id"]] = run
                else:
                    yield run
        ids = list(calls)
        for start in range(0, len(ids), _IDS_AT_ONCE):
            for runs in self._ask(ids=ids[start : start + _IDS_AT_ONCE], selects=_WHOLE, **window):
                yield from (run for run in runs if calls.pop(run["id"], None))
        yield from (run | {LOST: True} for run in calls.values())

    def _selected(self) -> Iterator[list[Fields]]:
        chosen, earliest = self.selection, self._now - KEPT
        start, end = (
            max(chosen.since or earliest, earliest),
            min(chosen.until or self._now, self._now),
        )
        if end <= start:
            raise InputError(
                f"--until is over {KEPT.days} days ago. LangSmith keeps no such trace."
            )
        try:
            yield from self._roots(start, end, chosen.filter)
        except Unavailable as fault:
            if chosen.filter and fault.about_the_content:
                fix = """Check --filter. An example is 'has(tags, "prod")'."""
                raise Unavailable(fault.cause, fix, status=fault.status) from None
            raise

    def _threads(self, threads: list[str]) -> Iterator[Page]:
        """An id is an agent's own text, so it goes into the query only as a quoted string."""
        self._asked_threads.update(threads)
        tests = [f"eq(thread_id, {json.dumps(thread)})" for thread in threads]
        any_of = f"or({', '.join(tests)})" if len(tests) > 1 else tests[0]
        try:
            for found in self._roots(self._now - KEPT, self._now, any_of):
                roots = [r for r in found if thread_of(r) in threads and r["id"] not in self._given]
                self._given.update(root["id"] for root in roots)
                yield Page(roots, any_of)
        except Unavailable as fault:
            if not fault.about_the_content:
                raise
        else:
            self.whole_threads.update(threads)

    def _roots(self, start: datetime, end: datetime, filter: str | None) -> Iterator[list[Fields]]:
        among = {"filter": filter} if filter else {}
        return self._ask(
            is_root=True, selects=_WHOLE, min_start_time=start, max_start_time=end, **among
        )

    def _ask(self, **filters: Any) -> Iterator[list[Fields]]:
        pages = self.client.query(_PAGE_SECONDS, project_ids=[str(self.project)], **filters)
        while True:
            with self.client.asking():
                if (page := next(pages, None)) is None:
                    return
                runs = [{key: getattr(run, key) for key in map(str.lower, _WHOLE)} for run in page]
            yield runs
