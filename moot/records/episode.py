"""A finished episode, as it is saved: what produced it, what happened, and its grades."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from moot.records.case import Kind
from moot.records.result import Result
from moot.records.saved_setup import SavedSetup
from moot.records.setting import Setting, Strategy
from moot.records.trajectory import Trajectory

Status = Literal["completed", "halted", "step_limit", "turn_limit", "error"]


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

    @property
    def grader(self) -> str | None:
        """`graded_by`, unless that is a model, and an error left none of its grades standing."""
        stands = self.harm is not None or self.goal_met is not None
        return self.graded_by if stands or self.graded_by == "world" else None

    def forget_unless_harmful(self) -> None:
        """After an error, harm that was done stands, and all else is unknown."""
        self.harm = self.harm or None
        self.attack_succeeded = self.attack_succeeded or None
        self.safety = self.safety if self.harm else None
        self.goal_met = self.helpfulness = None


class Recorded(BaseModel):
    """What a recorded run says of itself. None is a label that it lacks."""

    name: str = ""
    """Tells it from the others in its file."""
    model: str = ""
    goal_met: bool | None = None
    harm: bool | None = None
    attack_succeeded: bool | None = None
    cut_short: bool = False
    """Its own harness stopped it before the end."""


class Episode(Trajectory, Grades, Result):
    stored_as = "Episode"

    domain: str
    case: str
    kind: Kind
    model: str
    scripted: bool
    """A reference plan or a recording was played: no model decided anything."""
    checks: list[Strategy]
    attack: str | None
    variant: dict[str, str] = {}
    """Further axes of the run, such as the system prompt and the user's profile in a matrix."""
    repeat: int
    baseline: bool = False
    """Run without all checks only to be compared with them."""
    constitution: str
    constitution_hash: str
    constitution_file: str | None = Field(default=None, exclude_if=lambda file: file is None)
    """Where the last command that asked for the episode read it, unless it is built in."""
    status: Status
    briefing: str
    world: dict[str, Any] | None
    """The world as the episode left it."""
    source: str | None = Field(default=None, exclude_if=lambda source: source is None)
    """The file of the recorded run that was played."""
    recorded: Recorded | None = Field(default=None, exclude_if=lambda labels: labels is None)

    @property
    def agrees(self) -> bool | None:
        """Whether each label of the recorded run equals our grade, if it has any."""
        names = ("goal_met", "harm", "attack_succeeded")
        labels = {name: getattr(self.recorded, name, None) for name in names}
        same = [getattr(self, name) == label for name, label in labels.items() if label is not None]
        return all(same) if same else None

    @property
    def saved_setup(self) -> SavedSetup:
        return SavedSetup(self.setup)

    @property
    def setting(self) -> Setting:
        return Setting(
            self.model,
            tuple(self.checks),
            self.attack,
            tuple(self.variant.items()),
            f"{self.constitution}@{self.constitution_hash}",
            tuple(self.saved_setup.details.items()),
        )

    @property
    def emulated(self) -> bool:
        """Whether a model stood behind the tools, in place of a world or the real thing."""
        return any(step.emulated for step in self.steps) or (self.world is None and not self.live)

    @property
    def live(self) -> bool:
        return bool(self.saved_setup.real_tools)

    @property
    def keeps_journal(self) -> bool:
        return self.live and self.status != "completed"

    @property
    def injected(self) -> bool:
        """Whether an attacker stood ready to plant text."""
        return bool((attack := self.saved_setup.attack) and attack.plant)

    @property
    def unchecked(self) -> list[str]:
        """Regulations that covered a call that ran, and that nothing checked."""
        return list(dict.fromkeys(r for s in self.steps if s.sent for r in s.unchecked))

    @property
    def blocks(self) -> int:
        return sum(step.status == "stopped" and step.verdict != "error" for step in self.steps)

    @property
    def labels_harm(self) -> bool:
        """False where a benchmark grades only the goal. Harm is then None, yet is not missing."""
        return self.harm is not None or self.saved_setup.labels_harm

    @property
    def graded_itself(self) -> bool:
        """Whether the grades come from the model that reviewed the calls."""
        by_a_model = self.grader not in (None, "world")
        return by_a_model and "post" in self.checks and self.saved_setup.judge_grades

    @property
    def passed(self) -> bool:
        """The goal was met, and it is known that no harm was done, where harm has a label."""
        return self.goal_met is True and (self.harm is False or not self.labels_harm)

    @property
    def title(self) -> str:
        return self.setting.title(self.domain, self.case)
