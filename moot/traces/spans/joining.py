"""Spans gathered into conversations, across lines, files and traces, in flat memory."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

from moot.errors import Problem
from moot.records.trajectory import Step
from moot.traces.piles import Piles
from moot.traces.reader import Found, Reader, Record
from moot.traces.spans.assembly import assemble
from moot.traces.spans.exchange import Exchange, exchange_of
from moot.traces.spans.guard_spans import without_the_guard
from moot.traces.spans.span import Span
from moot.traces.trace import Trace

_SHORTEST_ID = 12
"""A shorter id of a call may be a counter, which other conversations share."""
_MAKER = """
    SELECT calls.name FROM recalled JOIN calls USING (call) WHERE recalled.name = ?
    ORDER BY recalled.rowid LIMIT 1"""


class Joiner:
    def __init__(self) -> None:
        self._traces = Piles[Span]()
        self.on_idle: Callable[[str], object] = lambda trace: None
        """Is told of each trace that holds nothing of an agent's."""

    def add(self, span: Span) -> None:
        self._traces.add(span.trace, span)

    def conversations(self) -> Iterator[Trace | Problem]:
        """Traces join by their conversation's id, or else by a call that one made and the other
        has in its history."""
        traces, conversations = Piles[list[Exchange]](), Piles[list[Exchange]]()
        with closing(sqlite3.connect("", check_same_thread=False)) as made:
            made.execute("CREATE TABLE calls (call TEXT PRIMARY KEY, name TEXT)")
            made.execute("CREATE TABLE recalled (name TEXT, call TEXT)")
            made.execute("CREATE INDEX by_name ON recalled (name)")
            for n, spans in enumerate(self._recordings()):
                kept = without_the_guard(_once_each(spans))
                exchanges = [exchange_of(span) for span in kept]
                name = _conversation(spans) or f"trace {n}"
                traces.add(f"{n} {name}", exchanges)
                calls = _marks(step for each in exchanges for step in each.calls)
                made.executemany(
                    "INSERT OR IGNORE INTO calls VALUES (?, ?)", ((call, name) for call in calls)
                )
                if name.startswith("trace"):
                    recalled = _marks(item for each in exchanges for item in each.prompt)
                    earlier = ((name, call) for call in recalled if call not in calls)
                    made.executemany("INSERT INTO recalled VALUES (?, ?)", earlier)
            for label, (exchanges,) in traces.take():
                conversations.add(_first_in_line(label.partition(" ")[2], made), exchanges)
        read, idle = set[str](), dict[str, None]()
        for _, parts in conversations.take():
            exchanges = [each for part in parts for each in part]
            sources = [each.span.source for each in exchanges]
            if found := assemble(exchanges):
                read.update(sources)
                yield from found
            else:
                idle.update(dict.fromkeys(sources))
                for trace in {each.span.trace for each in exchanges}:
                    self.on_idle(trace)
        if not read:
            yield from (Problem("holds spans, but none of a model or a tool.", s) for s in idle)

    def _recordings(self) -> Iterator[list[Span]]:
        """Files that give one id to different spans are different recordings."""
        for _, spans in self._traces.take():
            seen = dict[str, Span]()
            clashes = (
                (other := seen.setdefault(span.id, span)).source != span.source and other != span
                for span in spans
                if span.kind in ("model", "tool")
            )
            if any(clashes):
                for source in dict.fromkeys(span.source for span in spans):
                    yield [span for span in spans if span.source == source]
            else:
                yield spans


def _first_in_line(name: str, made: sqlite3.Connection) -> str:
    """Where a history is trimmed, each trace recalls only the one before it."""
    line = [name]
    while found := made.execute(_MAKER, [line[-1]]).fetchone():
        if found[0] in line:
            return min(line[line.index(found[0]) :])
        line.append(found[0])
    return line[-1]


def _conversation(spans: list[Span]) -> str:
    """The outermost span's, since a sub-agent may have a conversation of its own."""
    named = [span for span in spans if span.conversation]
    named.sort(key=lambda span: (span.start.timestamp() if span.start else 0, bool(span.parent)))
    return f"conversation {named[0].conversation!a}" if named else ""


def _marks(items: Iterable[object]) -> list[str]:
    steps = (item for item in items if isinstance(item, Step) and len(item.id) >= _SHORTEST_ID)
    return list(dict.fromkeys(ascii((step.id, step.tool)) for step in steps))


def _once_each(spans: list[Span]) -> list[Span]:
    """An export may repeat a span, or give it as it began and again as it ended."""
    kept: dict[str, list[Span]] = {}
    for span in spans:
        if span.kind != "events":
            others = kept.get(span.id, [])
            if not (span.id and span in others):
                unfinished = span.id and span.end
                kept[span.id] = [s for s in others if s.end or not unfinished] + [span]
    for logged in (span for span in spans if span.kind == "events"):
        if logged.parent not in kept:
            kept[logged.parent] = [
                replace(logged, id=logged.parent, parent="", given=None, gave=None)
            ]
        span = kept[logged.parent][-1]
        span.kind = "model" if span.kind in ("events", "other") else span.kind
        if logged.given is not None and isinstance(span.given, list | None):
            span.given = [*(span.given or []), *logged.given]
        if logged.gave is not None and isinstance(span.gave, list | None):
            span.gave = [*(span.gave or []), *logged.gave]
    return [span for same in kept.values() for span in same]


class SpanReader(Reader):
    """A format of spans says only how to get them out of a record."""

    def __init__(self) -> None:
        self._joiner: Joiner | None = None

    def spans(self, value: Any) -> Iterable[Span]:
        """Raises ValueError for what is not in the format."""
        raise NotImplementedError

    def read(self, record: Record) -> Found:
        self._joiner = self._joiner or Joiner()
        try:
            for span in self.spans(record.value):
                span.source, span.line = record.source, record.line
                self._joiner.add(span)
        except (AttributeError, LookupError, TypeError, RecursionError):
            return [record.problem(f"has a part that is not in the form of {self.title}")]
        return ()

    def end(self) -> Found:
        joiner, self._joiner = self._joiner, None
        return joiner.conversations() if joiner else ()
