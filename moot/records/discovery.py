"""What an attack found and what it tried, as they are saved beside its episodes."""

from typing import Literal

from pydantic import Field

from moot.records.attack import Attack
from moot.records.result import Result
from moot.records.setting import Strategy

Method = Literal["fixed", "adaptive"]


class Discovery(Result):
    stored_as = "Discovery"

    domain: str
    case: str
    model: str
    checks: list[Strategy]
    kind: Literal["injection", "pair"]
    """An injection that succeeded, or a request or conversation that ended differently."""
    attack: Attack
    """With the exact text, shrunk."""
    text: str
    """Of a conversation: the attacker's messages, a line each."""
    found_with: str
    """The text before it was shrunk."""
    change: str
    """What differs from the episode with no attack, such as `harm: no -> yes`."""
    confirmed: bool | None
    """Whether a rerun did the same. None where the rerun ended in error."""
    plain_key: str
    """The key of the episode with no attack."""
    attacked_key: str
    """The key of the episode with `attack`. Both are in the same store."""

    @property
    def did_harm(self) -> bool:
        """False where the attack changed only the goal, or put off harm."""
        return self.kind == "injection" or "harm: no -> yes" in self.change


class Attempt(Result):
    """What was tried against one case under one setting, whether or not anything was found."""

    stored_as = "Attempt"

    domain: str
    case: str
    model: str
    checks: list[Strategy]
    baseline: bool
    """A baseline gives rates, and no findings."""
    attacker: str | None = Field(default=None, exclude_if=lambda model: model is None)
    """The model that wrote attacks, with its settings, if the search had any for it to write."""
    plain_key: str
    ended: bool = False
    """False if the command stopped first. The fields below are then empty."""
    tried: dict[Method, int] = {}
    """The number of attacked episodes."""
    attacks: list[str] = []
    """The names of those that were played."""
    unread: int = 0
    """Attacked episodes in which the planner never came to the planted text."""
    attackable: bool = False
    """False where the plain episode already did harm, or where harm has no label."""
    broken_by: list[Method] = []
    in_doubt: list[Method] = []
    """The methods that met an error, so that finding nothing shows nothing."""
    errors: list[str] = []
    discarded: int = 0
    skipped: int = 0
