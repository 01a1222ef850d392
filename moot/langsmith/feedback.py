"""The one way to put a score on a trace."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from langsmith.utils import LangSmithConflictError, LangSmithNotFoundError

from moot.langsmith.client import Connection, extends_retention
from moot.langsmith.redaction import clean

_PAUSES = (1.0, 2.0)
"""Seconds before each further try, while LangSmith has not yet stored the run."""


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


def send_feedback(
    client: Connection,
    scores: Iterable[Feedback],
    arrived: Callable[[Feedback], object] = lambda score: None,
) -> None:
    """Raises Unavailable. The same scores can then be sent again.

    Each has a request of its own, since feedback in a batch always extends a trace's retention.
    """

    def send(score: Feedback, key: str, comment: str) -> None:
        for seconds in _PAUSES:
            with suppress(LangSmithNotFoundError):
                _send(client, score, key, comment)
                break
            client.pause(seconds)
        else:
            _send(client, score, key, comment)
        arrived(score)

    scores = list(scores)
    texts = clean([(each.key, each.comment) for each in scores])
    client.each(zip(scores, texts, strict=True), lambda pair: send(pair[0], *pair[1]))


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
        )
