"""What all of an inspector's conversations share: the rules that are in force, and how to apply
them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from moot.errors import InputError
from moot.guard.candidate import Candidate
from moot.guard.decision import Decision
from moot.guard.editions import Editions
from moot.guard.log import log_verdict
from moot.guard.schemas import Schemas
from moot.records.trajectory import Review, Step
from moot.records.wording import NOT_APPROVED
from moot.rules.actions import act, question
from moot.rules.constitution import Constitution
from moot.rules.history import History
from moot.rules.review import SCHEMA, Judge, failure, review_with_judge
from moot.rules.values import data_of


@dataclass(frozen=True)
class Rules:
    enforced: Editions
    tried: Editions | None
    """The candidate's file."""
    schemas: Schemas
    judge: Callable[[bool], Judge] | None
    """Gives the judge for a caller that is blocking, or is not."""
    shadow: bool
    clock: Callable[[], datetime]
    logs: bool = True
    unheard: bool = False
    """The host sees only calls, and never the user's words or the agent's replies."""

    @property
    def constitution(self) -> Constitution:
        return self.enforced.current

    @property
    def candidate(self) -> Candidate | None:
        return Candidate(self.tried.current, self.constitution) if self.tried else None

    @property
    def reloads(self) -> bool:
        return any(each.reloads for each in self._files)

    @property
    def edited(self) -> bool:
        return any(each.edited for each in self._files)

    def take_up_edits(self) -> None:
        self.enforced.take_up_edits(self.schemas, self.judge and self.judge(True))
        self.schemas.follow(self.constitution)
        if self.tried:
            self.tried.take_up_edits(self.schemas, None)
            self.schemas.candidate = self.tried.current

    def look_again(self) -> None:
        for each in self._files:
            each.look_again()

    def fixed(self) -> "Rules":
        """For one decision, during which no edit is taken up."""
        return replace(
            self, enforced=self.enforced.fixed(), tried=self.tried and self.tried.fixed()
        )

    @property
    def _files(self) -> list[Editions]:
        return [self.enforced, self.tried] if self.tried else [self.enforced]

    def now(self) -> datetime:
        if not isinstance(now := self.clock(), datetime) or now.utcoffset() is None:
            raise InputError(f"`clock` must give a datetime with a time zone, not {now!r:.60}.")
        return now

    async def review(self, step: Step, history: History, *, blocking: bool) -> Review:
        if step.status == "invalid":
            return failure(SCHEMA, step.text)
        judge = self.judge and self.judge(blocking)
        return await review_with_judge(self.constitution, step.call, history, judge)

    def decide(self, step: Step, found: Review, approved: bool | None = None) -> Decision:
        if self.shadow:
            acted = step.but(**vars(found), status="proposed", text="")
        elif step.status == "invalid":
            acted = step.but(**vars(found))
        else:
            acted = act(step, found, approved, NOT_APPROVED)
        asks = question(found, self.constitution) if found.verdict == "ask" else ""
        # The caller gets arguments of its own, so that changing them changes no record.
        fields: dict[str, Any] = vars(acted) | {"question": asks, "args": data_of(step.args)}
        return Decision.model_construct(**fields)

    def announce(self, decision: Decision) -> Decision:
        if self.logs:
            log_verdict(decision, allowed=decision.allowed)
        return decision
