"""The one way to put a score on a trace."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from langsmith.utils import LangSmithConflictError

from moot.langsmith.client import Connection, extends_retention
from moot.langsmith.redaction import clean


@dataclass(frozen=True)
class Feedback:
    id: UUID
    """A score whose id LangSmith has already is left as it is."""
    root: UUID
    project: UUID
    start: datetime
    """When the root run started."""
    key: str
    score: float | None
    comment: str


def send_feedback(client: Connection, scores: Iterable[Feedback]) -> None:
    """Raises Unavailable. The same scores can then be sent again.

    Each has a request of its own, since feedback in a batch always extends a trace's retention.
    """
    scores = list(scores)
    texts = clean([(each.key, each.comment) for each in scores])
    client.each(zip(scores, texts, strict=True), lambda pair: _send(client, pair[0], *pair[1]))


def _send(client: Connection, score: Feedback, key: str, comment: str) -> None:
    with suppress(LangSmithConflictError):
        client.create_feedback(
            score.root,
            key,
            score=score.score,
            comment=comment,
            feedback_id=score.id,
            trace_id=score.root,
            session_id=score.project,
            start_time=score.start,
            extend_trace_retention=extends_retention(),
            stop_after_attempt=3,  # LangSmith may not have stored the run yet
        )
