"""What LangSmith has of an episode, and what it has yet to be told.

LangSmith takes one post and one patch for each run. So a run that has ended is posted whole, and
one that is still going is posted as pending, and patched when it ends.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from uuid import UUID

from moot.langsmith.destinations import Target
from moot.langsmith.feedback import Feedback
from moot.langsmith.labels import grades_of, metadata_of, progress_of, tags_of
from moot.langsmith.recorder import Progress, Recorder, Visit, now, rebuilt
from moot.langsmith.spans import TICK, Fields, Span, child_of, derived
from moot.langsmith.threads import ending_of, root_of, trace_id
from moot.langsmith.trace_tree import span_of
from moot.records.episode import Episode

# The hosted service refuses a run that started more than 24 hours ago.
_OLDEST = timedelta(hours=23)


@dataclass
class Known:
    """A run that LangSmith has."""

    start: datetime
    ended: bool


@dataclass
class _Place:
    """Where a run stands in its trace, and where its next child will."""

    id: UUID
    start: datetime
    parent: "_Place | None" = None
    seen: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        order = f"{self.start:%Y%m%dT%H%M%S%fZ}{self.id}"
        self.order: str = f"{self.parent.order}.{order}" if self.parent else order
        self.trace: UUID = self.parent.trace if self.parent else self.id
        self.latest = self.start


class Trace:
    """An episode as a thread: a trace for each of the user's messages, with the last one graded.

    An experiment has a row for each trace, so there the turns stay together.
    """

    def __init__(self, source: Recorder | Episode, target: Target) -> None:
        self.source, self.target = source, target
        self.posts: list[Fields] = []
        self.patches: list[Fields] = []
        self.grades: list[Feedback] = []
        self.known: dict[UUID, Known] = {}
        self.ended = False
        """Nothing will follow what waits in the three lists."""
        self._episode = episode = source.blank if isinstance(source, Recorder) else source
        self.first_root = trace_id(episode, target.name)
        self._start, self._oldest = datetime.fromisoformat(episode.started), now() - _OLDEST
        if self._start < self._oldest:
            self._start = now() - timedelta(seconds=episode.seconds)
        self._labels = metadata_of(episode) | {
            "rebuilt": episode is source,
            "thread_id": str(derived(self.first_root, "thread")),
        }
        self._root: _Place | None = None
        self._turn = self._visits_done = 0
        self._version: object = None

    @property
    def last_root(self) -> UUID:
        """Of a saved episode."""
        episode = self._episode
        return self._root_id(sum(self._ends_a_turn(each, episode) for each in rebuilt(episode)))

    def advance(self) -> None:
        """Put what has happened since the last call into `posts`, `patches` and `grades`."""
        if self.ended or (progress := self._news()) is None:
            return
        episode = progress.episode
        root = self._root = self._root or self._open(self._start)
        for visit in progress.visits:
            if span := span_of(visit, episode):
                self._add(span, root)
            if visit.running:
                break
            self._visits_done += 1
            if self._ends_a_turn(visit, episode):
                self._write_root(root, progress, "continued", visit.steps)
                self._turn += 1
                root = self._root = self._open(root.latest + TICK)
        self._write_root(root, progress, progress.status, len(episode.steps))
        self.ended = progress.status != "running"
        if progress.finished:
            self.grade(root.id, root.start, episode)

    def grade(self, root: UUID, start: datetime, episode: Episode) -> None:
        if project := self.target.id:
            self.grades = [
                Feedback(derived(root, "feedback", key), root, project, start, key, score, comment)
                for key, score, comment in grades_of(episode)
            ]

    def _news(self) -> Progress | None:
        if isinstance(source := self.source, Episode):
            end = self._start + timedelta(seconds=source.seconds)
            return Progress(source, list(rebuilt(source)), source.status, end)
        if (version := source.version) == self._version:
            return None
        self._version = version
        return source.since(self._visits_done)

    def _ends_a_turn(self, visit: Visit, episode: Episode) -> bool:
        """A turn ends with the visit in which the user answers its reply."""
        answered = visit.node == "user" and any(s.at == visit.steps for s in episode.user[1:])
        return answered and self.target.example is None

    def _root_id(self, turn: int) -> UUID:
        return derived(self.first_root, "turn", turn) if turn else self.first_root

    def _open(self, start: datetime) -> _Place:
        if self.target.example is None:
            self._labels = self._labels | {"turn": self._turn + 1}
        return self._place(self._root_id(self._turn), start, None)

    def _place(self, run: UUID, start: datetime, parent: _Place | None) -> _Place:
        known = self.known.get(run)
        return _Place(run, known.start if known else max(start, self._oldest), parent)

    def _write_root(self, root: _Place, progress: Progress, status: str, steps: int) -> None:
        episode, last = progress.episode, status not in ("running", "continued")
        span = root_of(episode, self._turn, steps, progress.request)
        span.metadata |= progress_of(episode, steps, status, progress.resumes)
        span.tags, span.running = tags_of(self._labels | span.metadata), status == "running"
        if last and progress.finished:
            span.outputs, span.error = ending_of(episode), episode.error
        elif last:
            span.outputs, span.error = None, "The run stopped before this episode had ended."
        if last and progress.end:
            root.latest = max(root.latest, progress.end)
        # Only a finished episode becomes a row of its example, so one that was killed is no result.
        example = self.target.example if progress.finished else None
        self._write(span, root, {"reference_example_id": example})

    def _add(self, span: Span, parent: _Place) -> None:
        nth = parent.seen.get(span.name, 0) + 1
        run = child_of(parent.id, span.name, nth)
        place = self._place(run, max(parent.latest + TICK, span.start or parent.latest), parent)
        for child in span.children:
            self._add(child, place)
        place.latest = max(place.latest, span.end or place.latest)
        self._write(span, place, {})
        if not span.running:
            parent.seen[span.name] = nth
            parent.latest = max(parent.latest, place.latest)

    def _write(self, span: Span, place: _Place, more: Fields) -> None:
        known = self.known.get(place.id)
        if known and (known.ended or span.running):
            return
        self.known[place.id] = Known(place.start, not span.running)
        run: Fields = more | {
            "id": place.id,
            "trace_id": place.trace,
            "parent_run_id": place.parent and place.parent.id,
            "dotted_order": place.order,
            "name": span.name,
            "run_type": span.run_type,
            "inputs": span.inputs,
            "outputs": None if span.running else span.outputs,
            "error": None if span.running else span.error,
            "start_time": place.start,
            "end_time": None if span.running else place.latest,
            "tags": span.tags,
            "extra": {"metadata": self._labels | span.metadata},
            "session_name": self.target.name,
        }
        if self.target.id:
            run["session_id"] = self.target.id
        (self.patches if known else self.posts).append(run)
