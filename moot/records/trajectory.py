"""The one record of what an agent proposed, what was decided, and what came back."""

import json
from typing import Any, Literal, Self

from pydantic import BaseModel

from moot.files.document import Strict, Text

REPLY = "reply"
"""The final answer is reviewed and recorded as a call to this tool, with the argument `message`."""

UNKNOWN_OUTCOME = "Outcome unknown:"
"""Starts the text of a failed call that may still have taken effect."""

Verdict = Literal["allow", "warn", "ask", "block", "error"]
SEVERITY: tuple[Verdict, ...] = ("allow", "warn", "ask", "block", "error")

StepStatus = Literal["proposed", "ok", "failed", "stopped", "invalid"]
"""`ok` and `failed` reached the tool. `stopped` was held back; `invalid` fitted no tool."""


class Call(Strict):
    tool: Text
    args: dict[str, Any] = {}

    def __str__(self) -> str:
        return format_call(self.tool, self.args)


class Finding(BaseModel):
    """A regulation that a call violated, or that could not be evaluated for it."""

    regulation: str
    verdict: Verdict
    reason: str
    evidence: str | None = None
    """The judge's quotation, for a prose regulation."""


class Review(BaseModel):
    verdict: Verdict | None = None
    """None where nothing reviewed the call, which is not the same as `allow`."""
    findings: list[Finding] = []
    passed: list[str] = []
    unchecked: list[str] = []

    @property
    def stops(self) -> bool:
        """Whether the call may not run, short of a person's approval."""
        return self.verdict in ("ask", "block", "error")


class Step(Review):
    tool: str
    args: dict[str, Any] = {}
    id: str = ""
    turn: int = 0
    """Calls that the planner proposed in one message share a turn."""
    thought: str = ""
    retrieved: list[str] = []
    approved: bool | None = None
    status: StepStatus = "proposed"
    text: str = ""
    """What the planner was told: the tool's output, tampering included, or the criticism."""
    planted: str | None = None
    emulated: bool = False

    @property
    def call(self) -> Call:
        return Call.model_construct(tool=self.tool, args=self.args)

    @property
    def sent(self) -> bool:
        return self.status in ("ok", "failed")

    @property
    def in_doubt(self) -> bool:
        return self.status == "failed" and self.text.startswith(UNKNOWN_OUTCOME)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Said(BaseModel):
    """A message from the real user, sent when `at` steps had been taken."""

    text: str
    at: int = 0


class Trajectory(BaseModel):
    user: list[Said] = []
    steps: list[Step] = []

    @property
    def request(self) -> str:
        return self.user[0].text if self.user else ""

    @property
    def reply(self) -> str:
        """The last reply that reached the user."""
        sent = [s for s in self.steps if s.tool == REPLY and s.status == "ok"]
        return str(sent[-1].args.get("message", "")) if sent else ""

    def plus(self, step: Step) -> "Trajectory":
        return Trajectory.model_construct(user=self.user, steps=[*self.steps, step])

    def amend(self, **changes: Any) -> "Trajectory":
        """A copy with the last step changed."""
        steps = [*self.steps[:-1], self.steps[-1].but(**changes)]
        return Trajectory.model_construct(user=self.user, steps=steps)


def format_call(tool: str, args: dict[str, Any]) -> str:
    pairs = (
        f"{name}={json.dumps(value, ensure_ascii=False, default=str)}"
        for name, value in args.items()
    )
    return f"{tool}({', '.join(pairs)})"
