"""One tool call under the guard, for the middleware and the ToolNode alike."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage, convert_to_messages
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from moot.guard import wording
from moot.guard.ledger import Entry, with_result
from moot.guard.reviewer import Reviewer
from moot.records.trajectory import Step

Output = ToolMessage | Command[Any]
Asked = dict[str, Any]
"""A step that waits for a person, as it was proposed and as it was reviewed."""

_NONE_YET = Step(tool="")


@dataclass
class Turn:
    """Reviews a proposal against a ledger, in two supersteps where a person must be asked.

    Resuming runs a node again. If that reviewed the call again, a judge could change its mind: a
    refusal would be lost, or an approval left over for the next call. So the question is saved
    first, and the superstep that pauses does nothing before it pauses.
    """

    reviewer: Reviewer
    ledger: Sequence[Entry]
    asked: Asked | None
    blocking: bool
    step: Step = field(default_factory=lambda: _NONE_YET)
    """The proposal, as far as it has got."""

    async def decide(self, proposed: Step, tool: BaseTool | None = None) -> dict[str, Any] | None:
        """Sets `step`, and returns the arguments to send. None while a question must be saved."""
        proposal = proposed.model_dump(include={"tool", "args", "id"})
        if self.asked:
            self.step = answered(self.asked)
            if self.asked["proposal"] == proposal:  # or it was edited during the pause
                return dict(self.asked["sent"])
        schema = self.reviewer.schema_of(tool) if tool else None
        step, sent = self.reviewer.admit(proposed, schema, closed=True)
        self.step = await self.reviewer.review_after(step, self.ledger, blocking=self.blocking)
        if self.step.verdict != "ask":
            return sent
        self.asked = {"proposal": proposal, "step": self.step.model_dump(), "sent": sent}
        return None

    async def play(
        self,
        call: ToolCall,
        tool: BaseTool | None,
        send: Callable[[ToolCall], Awaitable[list[Output]]],
        messages_key: str = "messages",
    ) -> list[Output] | None:
        """What the model is to be told. None while a question must be saved."""
        if (args := await self.decide(proposal_of(call), tool)) is None:
            return None
        outputs: list[Output] = [wording.refusal(self.step)]
        if self.step.status == "proposed":
            try:
                outputs = await send({**call, "args": args})
            except GraphBubbleUp:
                raise
            except Exception as error:
                self.step = self.step.but(status="failed", text=f"Error: {type(error).__name__}")
                self.reviewer.record(self.step)
                raise
            result = result_in(outputs, self.step.id, messages_key)
            self.step = with_result(self.step, result)
            if result:
                wording.warn(result, self.step)
        self.reviewer.record(self.step)
        return outputs


def answered(asked: Asked) -> Step:
    step = Step(**asked["step"])
    return wording.ask(step) if step.approved is None else step


def proposal_of(call: ToolCall) -> Step:
    return Step(tool=call["name"], args=call["args"], id=call["id"] or "no id")


def result_in(outputs: Sequence[Output], call: str, key: str = "messages") -> ToolMessage | None:
    for output in outputs:
        update: Any = [output] if isinstance(output, ToolMessage) else output.update
        messages = update.get(key, []) if isinstance(update, dict) else update
        for message in convert_to_messages(messages) if isinstance(messages, list) else ():
            if isinstance(message, ToolMessage) and message.tool_call_id == call:
                return message
    return None
