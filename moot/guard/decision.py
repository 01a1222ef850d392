"""A call in whatever form a framework has it, and what was decided about it."""

from typing import Any

from pydantic import BaseModel

from moot.records.trajectory import Step
from moot.records.wording import MALFORMED
from moot.rules import actions
from moot.traces.messages import read_messages

RECORD = "(record)"
"""Stands for a regulation in a finding that the conversation's record is at fault."""

UNREADABLE = (
    "The guard cannot read this call. Give {'name': ..., 'args': {...}}, or a tool call in "
    "OpenAI's, Anthropic's or LangChain's form."
)


class Decision(Step):
    """A reviewed call. Run it, with these `args`, only if `allowed`; if not, tell the model
    `text`. It is true only if allowed."""

    key: str = ""
    """What its conversation knows it by. Each sending has its own, though `id` may repeat."""
    question: str = ""
    """For the person who must approve it: the regulations that ask."""

    @property
    def allowed(self) -> bool:
        return self.status == "proposed"

    @property
    def waits(self) -> bool:
        """Whether it is a question that has not been answered."""
        return self.status == "stopped" and self.verdict == "ask" and self.approved is None

    @property
    def reasons(self) -> str:
        """Why it was blocked, must be approved, or drew a warning, in words for the model."""
        return self.text if self.status == "invalid" else actions.reasons(self)

    def __bool__(self) -> bool:
        return self.allowed


def read_call(call: Any) -> Step:
    """Raises ValueError."""
    given = as_dict(call)
    if isinstance(given, dict) and "tool" in given:
        given = given | {"name": given["tool"]}
    (step,) = read_messages([{"role": "assistant", "tool_calls": [given]}]).steps
    return step.but(turn=0, text=MALFORMED if step.status == "invalid" else "")


def as_dict(value: Any) -> Any:
    """LangChain's messages, and those of the providers' own clients, are pydantic models."""
    return value.model_dump() if isinstance(value, BaseModel) else value


def is_yes(answer: object) -> bool:
    """Nothing else approves a call, however true Python finds it."""
    return answer is True or (isinstance(answer, str) and answer.strip().lower() == "yes")
