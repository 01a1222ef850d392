"""A constitution that is tried beside the one in force. It reviews the calls of the same history,
stops none of them, and has its disagreements logged."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from functools import partial
from typing import Any

from moot.files.json import digest
from moot.guard.log import log
from moot.guard.stores import Unrecorded
from moot.records.trajectory import Call, Review
from moot.rules.clauses.limit import Limited
from moot.rules.constitution import Constitution
from moot.rules.history import History
from moot.rules.review import failure, review, review_result, shared_spending, with_prose

Disagreement = dict[str, Any]

_ITSELF = "(candidate)"
"""Stands for a regulation in a finding that the candidate failed as a whole."""


@dataclass(frozen=True)
class Candidate:
    constitution: Constitution
    enforced: Constitution

    def spending(self, call: Call, history: History) -> dict[str, Fraction]:
        """What a call that is sent adds to the shared totals that the candidate reads. It adds
        nothing to one that is in force."""
        spending = {}
        try:
            for limit, name, amount in shared_spending(self.constitution, call, history):
                total = self._total(limit, name)
                spending[total] = Fraction(0) if total == name else amount
        except Exception as error:
            _failed(error)
        return spending

    def on_call(self, call: Call, history: History, found: Review) -> Disagreement | None:
        """`found` is the review in force."""
        return self._against(partial(self._review, call, history, found), found)

    def on_result(
        self, call: Call, result: Any, history: History, found: Review
    ) -> Disagreement | None:
        reviewing = partial(review_result, self.constitution, call, result, history)
        return self._against(reviewing, found)

    def _review(self, call: Call, history: History, found: Review) -> Review:
        """A judge is never asked for the candidate's sake, so only prose that both have has a
        verdict."""
        own = review(self.constitution, call, self._with_its_totals(history))
        same = {name for name in own.unchecked if self._is_in_both(name)}
        judged = Review(
            findings=[finding for finding in found.findings if finding.regulation in same],
            passed=[name for name in found.passed if name in same],
        )
        ruled_out = own.verdict in ("block", "error")
        return with_prose(own, judged, ruled_out=ruled_out)

    def _against(self, reviewing: Callable[[], Review], found: Review) -> Disagreement | None:
        """A regulation that only the candidate has, and that went unchecked, is no agreement."""
        try:
            own = reviewing()
        except Unrecorded:
            raise
        except Exception as error:
            own = _failed(error)
        unchecked = [name for name in own.unchecked if not self._is_in_both(name)]
        verdict = own.verdict or "allow"
        if verdict == (found.verdict or "allow") and not unchecked:
            return None
        told = own.model_dump(include={"findings", "unchecked"})
        return {"constitution": self.constitution.hash, "verdict": verdict} | told

    def _is_in_both(self, name: str) -> bool:
        own, other = self.constitution.by_id[name], self.enforced.by_id.get(name)
        if other is None or other.check or (own.when and own.vocabulary != other.vocabulary):
            return False
        return all(
            getattr(own, key) == getattr(other, key) for key in ("text", "tools", "when", "enforce")
        )

    def _with_its_totals(self, history: History) -> History:
        if (elsewhere := history.elsewhere) is None:
            return history

        def spent(limit: Limited, name: str, start: datetime | None) -> Fraction:
            return elsewhere(limit, self._total(limit, name), start)

        seen = history.at(history.now, history.context)
        seen.elsewhere = spent
        return seen

    def _total(self, limit: Limited, name: str) -> str:
        """It reads a total of the constitution in force if both add up the same thing. Any other
        is its own, which that constitution never reads."""
        own = _adds_up(self.constitution, limit.name)
        return name if own == _adds_up(self.enforced, limit.name) else f"?{digest(own)}/{name}"


def _failed(error: Exception) -> Review:
    """The error's own words are left out, since they may quote a secret."""
    cause = f"it failed with {type(error).__name__}"
    log.error("The candidate could not be applied: %s.", cause)
    return failure(_ITSELF, cause)


def _adds_up(constitution: Constitution, name: str) -> list[Any] | None:
    regulation = constitution.by_id.get(name)
    clauses = regulation.rule.clauses if regulation else []
    limited = next((c for c in clauses if isinstance(c, Limited) and c.limit.shared), None)
    if regulation is None or limited is None:
        return None
    used = limited.names.used_by(limited.sum.reads.variables | limited.per.reads.variables)
    defined = [constitution.vocabulary.define.get(each) for each in used]
    return [sorted(regulation.tools), limited.limit.sum, limited.limit.per, defined]
