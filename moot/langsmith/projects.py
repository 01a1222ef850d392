"""A project's traces, read back: moot's own, and other agents'."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from uuid import UUID

from langsmith.utils import LangSmithNotFoundError

from moot.errors import InputError, Problem, suggest
from moot.langsmith.client import connect, open_connection
from moot.langsmith.errors import Unavailable
from moot.langsmith.queries import LOST, Page, Queries
from moot.langsmith.selection import EVERYTHING, Root, Selection
from moot.traces.attempts import Attempts
from moot.traces.langsmith_runs import (
    Fields,
    goes_on,
    is_ours,
    labels_of,
    own_trace,
    span_of,
    thread_of,
    title_of,
    turn_name,
)
from moot.traces.spans.joining import Joiner
from moot.traces.spans.span import Span, fields_of
from moot.traces.trace import InPart, Trace


def read_project(
    source: str, selection: Selection = EVERYTHING, roots: dict[str, Root] | None = None
) -> Iterator[Trace | Problem]:
    """`langsmith:NAME`. Raises InputError at once, unless the project is there to be read. `roots`
    gathers the agent's traces, readable or not, under the names that `Trace.placed` gives them."""
    name = source.partition(":")[2]
    if not name:
        raise InputError(Problem("names no project. Write langsmith:PROJECT.", source))
    with connect() as client:
        try:
            project = client.read_project(project_name=name)
        except LangSmithNotFoundError:
            hint = suggest(name, (str(other.name) for other in client.list_projects(limit=100)))
            raise InputError(
                Problem(f"{client.place} has no such project. {hint}", source)
            ) from None
    return _Reading(source, project.id, selection, roots).traces()


@dataclass
class _Reading:
    source: str
    project: UUID
    selection: Selection
    roots: dict[str, Root] | None
    joiner: Joiner = field(default_factory=Joiner)
    read: int = 0
    begun: dict[str, Fields] = field(default_factory=dict)
    ended: set[str] = field(default_factory=set)
    """The threads of moot's own episodes whose last trace has come."""
    attempts: Attempts = field(default_factory=Attempts)

    def traces(self) -> Iterator[Trace | Problem]:
        queries, cut = Queries(open_connection(), self.project, self.selection), None
        try:
            for page in queries.pages():
                for root in page.roots:
                    yield from self._take(root)
                self._add_runs_inside(queries, page)
        except Unavailable as fault:
            if not self.read:
                raise
            lacks = (
                f"was cut short after {self.read:,} traces, and the last of them may lack calls."
            )
            cut = Problem(f"{lacks} {fault}", self.source)
        finally:
            queries.client.close()
        for unfinished in self.attempts.never_resumed():
            self.joiner.add(unfinished)
        if (roots := self.roots) is not None:
            self.joiner.on_idle = lambda trace: roots.pop(trace, None)
        for found in self.joiner.conversations():
            if not (isinstance(found, Trace) and found.placed and found.placed.thread):
                yield found
            elif cut:  # any thread may have turns among the traces that never came
                yield replace(found, whole=False)
            elif self.selection and found.placed.thread not in queries.whole_threads:
                yield replace(found, whole=False)
                lacks = "the rest of its thread could not be fetched, so it may lack turns"
                fix = "Replay it without --since, --until and --filter."
                yield InPart(f"{found.name}: {lacks}. {fix}", self.source)
            else:
                yield found
        yield from [cut] if cut else self._what_is_missing()

    def _what_is_missing(self) -> Iterator[Problem]:
        for thread, root in self.begun.items():
            if thread not in self.ended and not self.attempts.was_resumed(labels_of(root)):
                yield Problem(f"{root['name']}, thread {thread} lacks its last turn.", self.source)
        if not self.read:
            which = " that match the time range and the filter" if self.selection else ""
            yield Problem(f"holds no traces{which}.", self.source)

    def _take(self, root: Fields) -> Iterator[Trace]:
        self.read += 1
        self.attempts.note(labels_of(root))
        run, thread = str(root["id"]), goes_on(root)
        if self.roots is not None:
            name = turn_name(thread, labels_of(root)["turn"]) if thread else run
            self.roots[name] = Root(UUID(run), self.project, root["start_time"])
        if not is_ours(root):
            self.joiner.add(span_of(root, self.source))
        elif thread:  # its last trace holds the whole conversation
            self.begun[thread] = root
        else:
            self.ended.add(thread_of(root))
            try:
                yield own_trace(root, self.source)
            except ValueError as error:  # it is reported in its place among the others
                title = title_of(root)
                unread = Span(run, run, title=title, fault=str(error), source=self.source)
                if not self.attempts.holds_back(labels_of(root), unread):
                    self.joiner.add(unread)

    def _add_runs_inside(self, queries: Queries, page: Page) -> None:
        """If they do not all arrive, only a root that lists its own messages can be read."""
        others = [root for root in page.roots if root["end_time"] and not is_ours(root)]
        try:
            with queries.client.asking():
                for run in queries.inside(replace(page, roots=others)) if others else ():
                    span = span_of(run, self.source)
                    if LOST in run:
                        span.fault = f"its run {span.name!r:.60} did not arrive. Try again"
                    self.joiner.add(span)
        except Unavailable:
            for root in others:
                listed = "messages" in fields_of(root["outputs"])
                fault = "" if listed else "its runs did not arrive"
                self.joiner.add(
                    Span(str(root["id"]), "", fault=fault, cut_short=True, source=self.source)
                )
            raise
