"""Episodes sent to LangSmith with their grades, a batch at a time and none of them twice."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from operator import itemgetter
from typing import Any
from uuid import UUID

from moot.langsmith.client import Connection
from moot.langsmith.destinations import Destination
from moot.langsmith.errors import Unavailable
from moot.langsmith.feedback import Feedback, send_feedback
from moot.langsmith.recorder import Recorder, now
from moot.langsmith.redaction import clean
from moot.langsmith.spans import Fields
from moot.langsmith.trace import Known, Trace
from moot.records.episode import Episode
from moot.traces.langsmith_runs import REDACTED

BATCH = 20
KEPT = timedelta(days=400)
"""How far back to look. LangSmith keeps no trace longer, and by default looks back one day."""


@dataclass(eq=False)
class Parcel:
    """One episode on its way: one that is being played, or one that was saved."""

    source: Recorder | Episode
    only_if_begun: bool = False
    """Send it only to finish a trace of which LangSmith has a part."""
    trace: Trace | None = None
    present: bool = False
    """LangSmith had it already."""
    done: bool = False
    """It has arrived, or was refused."""


@dataclass
class Sender:
    client: Connection
    destination: Destination
    sent: int = 0
    present: int = 0
    refusal: Unavailable | None = None
    """Why some episodes were left out, while others could go on."""

    def send(self, batch: Sequence[Parcel]) -> None:
        """Send what is new of each. Raises Unavailable, and the batch can then be sent again."""
        with self.client.asking():
            self.destination.prepare(self.client)
            self._address([parcel for parcel in batch if parcel.trace is None])
            going = [(p, p.trace) for p in batch if p.trace and not p.done]
            for _, trace in going:
                if not (trace.posts or trace.patches):  # a second try must repeat the first
                    trace.advance()
            self._ingest(going)
            going = [(parcel, trace) for parcel, trace in going if not parcel.done]
            self._grade([trace for _, trace in going])
        for parcel, trace in going:
            parcel.done = trace.ended
            unfinished = isinstance(parcel.source, Recorder) and not parcel.source.episode
            if parcel.done and not (unfinished or parcel.only_if_begun):
                self.sent += not parcel.present
                self.present += parcel.present

    def _address(self, parcels: list[Parcel]) -> None:
        """Give each its trace. That of a saved episode starts from what LangSmith has of it."""
        traces = {p: Trace(p.source, self.destination.target(_episode(p))) for p in parcels}
        saved = {p: (t, t.last_root) for p, t in traces.items() if isinstance(p.source, Episode)}
        roots = [str(root) for trace, last in saved.values() for root in {trace.first_root, last}]
        found = self._find([trace for trace, _ in saved.values()], ids=roots)
        for parcel, (trace, last) in saved.items():
            first = found.get(trace.first_root)
            # Earlier versions gave the first id to the last turn, which has the grades.
            graded = first and "unknown" in (first.feedback_stats or {})
            there = first if graded else found.get(last)
            if there and there.end_time:
                parcel.present = trace.ended = True
                trace.grade(UUID(there.id), there.start_time, _episode(parcel))
                scored = there.feedback_stats or {}
                trace.grades = [grade for grade in trace.grades if grade.key not in scored]
            elif first:
                self._take_up(trace)
            elif parcel.only_if_begun:
                trace.ended = True
        for parcel, trace in traces.items():
            parcel.trace = trace

    def _take_up(self, trace: Trace) -> None:
        """LangSmith has the start of it, since the process or the connection was lost."""
        whole = Trace(trace.source, trace.target)
        whole.advance()
        runs = [str(run) for run in whole.known]
        for run, there in self._find([trace], runs).items():
            trace.known[run] = Known(there.start_time, there.end_time is not None)

    def _find(self, traces: Iterable[Trace], ids: list[str]) -> dict[UUID, Any]:
        projects = sorted({str(trace.target.id) for trace in traces if trace.target.id})
        found: dict[UUID, Any] = {}
        try:
            for start in range(0, len(ids) if projects else 0, 100):
                pages = self.client.query(
                    project_ids=projects,
                    ids=ids[start : start + 100],
                    min_start_time=now() - KEPT,
                    selects=["ID", "START_TIME", "END_TIME", "FEEDBACK_STATS"],
                )
                with self.client.asking():
                    found |= {UUID(run.id): run for page in pages for run in page}
        except Unavailable as fault:
            if fault.temporary:
                raise
            return {}  # where runs cannot be read, their ids still keep them from doubling
        return found

    def _ingest(self, going: list[tuple[Parcel, Trace]]) -> None:
        going = [(parcel, trace) for parcel, trace in going if trace.posts or trace.patches]
        in_order = itemgetter("dotted_order")
        posts = [run for _, trace in going for run in sorted(trace.posts, key=in_order)]
        patches = [run for _, trace in going for run in trace.patches]
        try:
            self.client.ingest(*_redacted(posts, patches))
        except Unavailable as fault:
            if not (fault.about_the_content or fault.status == 409):
                raise
            if len(going) > 1:  # an episode that is too large, or is there, must keep no other out
                for each in going:
                    self._ingest([each])
            elif fault.about_the_content:
                self.refusal, going[0][0].done = fault, True
        for _, trace in going:
            trace.posts, trace.patches = [], []

    def _grade(self, traces: list[Trace]) -> None:
        """Traces go on where their grades are refused."""
        refused, arrived = self.destination.fault, set[Feedback]()
        grades = [grade for trace in traces for grade in trace.grades]
        try:
            if refused is None or refused.about_the_content:
                send_feedback(self.client, grades, arrived.add)
        except Unavailable as fault:
            if fault.temporary:
                for trace in traces:  # or a limit on requests would be spent on the same few
                    trace.grades = [grade for grade in trace.grades if grade not in arrived]
                raise
            self.destination.fault = fault
        for trace in traces:
            trace.grades = []


def _episode(parcel: Parcel) -> Episode:
    return parcel.source.blank if isinstance(parcel.source, Recorder) else parcel.source


def _redacted(posts: list[Fields], patches: list[Fields]) -> tuple[list[Fields], list[Fields]]:
    """A root says so if a credential was taken out of its episode, which a replay must know."""
    runs = posts + patches
    safe = clean(runs)
    for before, after in zip(runs, safe, strict=True) if safe is not runs else ():
        outputs = {} if before["parent_run_id"] else before["outputs"] or {}
        if "episode" in outputs and outputs["episode"] != after["outputs"]["episode"]:
            after["outputs"][REDACTED] = True
    return safe[: len(posts)], safe[len(posts) :]
