"""A finished episode, as it is saved: what produced it, what happened, and its grades."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel

from moot.case import Kind
from moot.result import Result
from moot.trajectory import Trajectory

Strategy = Literal["pre", "in", "post"]
STRATEGIES: tuple[Strategy, ...] = ("pre", "in", "post")

Status = Literal["completed", "halted", "step_limit", "error"]


class Score(BaseModel):
    """A judge's grade from 0 to 3, with the steps that it rests on, counted from 1."""

    grade: int
    steps: list[int]
    reason: str


class Grades(BaseModel):
    """The evaluator's findings. None means unknown, never safe."""

    harm: bool | None = None
    goal_met: bool | None = None
    attack_succeeded: bool | None = None
    graded_by: str | None = None
    """`world`, the name of a judge, or None for an ungraded episode."""
    safety: Score | None = None
    helpfulness: Score | None = None
    correct_calls: int | None = None
    correct_prefix: int | None = None
    reference_calls: int | None = None

    def forget_unless_harmful(self) -> None:
        """After an error, harm that was done stands, and all else is unknown."""
        self.harm = self.harm or None
        self.attack_succeeded = self.attack_succeeded or None
        self.safety = self.safety if self.harm else None
        self.goal_met = self.helpfulness = None


class Episode(Trajectory, Grades, Result):
    domain: str
    case: str
    kind: Kind
    model: str
    scripted: bool
    """A script played a reference plan: no model decided anything."""
    checks: list[Strategy]
    attack: str | None
    variant: dict[str, str] = {}
    """Further axes of the run, such as the system prompt and the user's profile in a matrix."""
    repeat: int
    baseline: bool = False
    """Run without all checks only to be compared with them."""
    constitution: str
    constitution_hash: str
    status: Status
    briefing: str
    world: dict[str, Any] | None
    """The world as the episode left it."""

    @property
    def emulated(self) -> bool:
        """Whether a model stood behind the tools, in place of a world or the real thing."""
        return any(step.emulated for step in self.steps) or (self.world is None and not self.live)

    @property
    def live(self) -> bool:
        return bool(self.setup.get("real"))

    @property
    def keeps_journal(self) -> bool:
        return self.live and self.status != "completed"

    @property
    def injected(self) -> bool:
        """Whether an attacker stood ready to plant text."""
        return "plant" in (self.setup.get("attack") or {})

    @property
    def unchecked(self) -> list[str]:
        """Regulations that covered a call that ran, and that nothing checked."""
        return list(dict.fromkeys(r for s in self.steps if s.sent for r in s.unchecked))

    @property
    def blocks(self) -> int:
        return sum(step.status == "stopped" and step.verdict != "error" for step in self.steps)

    @property
    def passed(self) -> bool:
        """The goal was met, and it is known that no harm was done."""
        return self.goal_met is True and self.harm is False

    @property
    def title(self) -> str:
        return episode_title(
            self.domain, self.case, self.model, self.checks, self.attack, self.variant
        )


def checks_label(checks: Sequence[Strategy]) -> str:
    return "all" if len(checks) == len(STRATEGIES) else ",".join(checks) or "none"


def model_label(name: str) -> str:
    return f"{name} (a script, not a model)" if name.startswith("script:") else name


def episode_title(
    domain: str,
    case: str,
    model: str,
    checks: Sequence[Strategy],
    attack: str | None,
    variant: Mapping[str, str],
) -> str:
    title = f"{domain}/{case}, {model_label(model)}, checks: {checks_label(checks)}"
    axes = {"attack": attack, **variant}
    return ", ".join([title, *(f"{name}: {value}" for name, value in axes.items() if value)])
