"""A replay's findings, written as feedback on the traces that it read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID, uuid5

from langsmith.utils import LangSmithNotFoundError

from moot.langsmith.client import Connection, open_connection
from moot.langsmith.errors import Unavailable
from moot.langsmith.feedback import Feedback, send_feedback
from moot.langsmith.redaction import clean
from moot.langsmith.selection import Root

MAX_COMMENT_LENGTH = 4_000
_TRACES_AT_ONCE = 40

Scores = Mapping[str, tuple[int, str]]
"""A trace's scores by their keys, each with its comment."""


@dataclass
class Outcome:
    """Counts of traces."""

    written: int = 0
    unchanged: int = 0
    fault: str = ""
    """Why the rest were not written."""


def write_findings(findings: Mapping[Root, Scores], keys: list[str]) -> Outcome:
    """Afterwards, under `keys`, each trace has these scores and none from an earlier replay."""
    client, outcome, roots = open_connection(), Outcome(), list(findings)
    try:
        for start in range(0, len(roots), _TRACES_AT_ONCE):
            some = {root: findings[root] for root in roots[start : start + _TRACES_AT_ONCE]}
            with client.asking():
                changed = _bring_up_to_date(client, some, keys)
            outcome.written += changed
            outcome.unchanged += len(some) - changed
    except Unavailable as fault:
        outcome.fault = f"{fault.cause}."
    finally:
        client.close()
    return outcome


def _bring_up_to_date(client: Connection, findings: Mapping[Root, Scores], keys: list[str]) -> int:
    there = defaultdict[UUID | None, list[Any]](list)
    for each in client.list_feedback(run_ids=[root.id for root in findings], feedback_key=keys):
        if each.key in keys and _is_ours(each):
            there[each.run_id].append(each)
    new, outdated, changed = list[Feedback](), list[UUID](), 0
    for root, scores in findings.items():
        earlier = {(each.key, each.score, each.comment): each.id for each in there[root.id]}
        wanted = {_said(each): each for each in _feedback(root, scores, there[root.id])}
        kept = {earlier[said] for said in wanted if said in earlier}
        missing = [each for said, each in wanted.items() if said not in earlier]
        stale = [each.id for each in there[root.id] if each.id not in kept]
        new, outdated, changed = new + missing, outdated + stale, changed + bool(missing or stale)
    for id in outdated:  # first, so that a failure never leaves a clean score that is outdated
        with suppress(LangSmithNotFoundError):
            client.delete_feedback(id)
    send_feedback(client, new)
    return changed


def _feedback(root: Root, scores: Scores, earlier: list[Any]) -> Iterator[Feedback]:
    """Two replays at once give the same ids. One that replaces a score gives a new id, since
    LangSmith may refuse a deleted one."""
    after = sorted(str(each.id) for each in earlier)
    for key, (score, comment) in scores.items():
        comment = clean(comment)
        if len(comment) > MAX_COMMENT_LENGTH:
            comment = comment[: MAX_COMMENT_LENGTH - 1] + "…"
        id = uuid5(root.id, ascii((key, score, comment, after)))
        yield Feedback(id, root.id, root.project, root.start, key, score, comment)


def _said(feedback: Feedback) -> tuple[str, float | None, str]:
    return feedback.key, feedback.score, feedback.comment


def _is_ours(feedback: Any) -> bool:
    """A person's own score under the same key has a random id, and is left alone."""
    return bool(feedback.id.version == 5)
