"""Which of a Pydantic AI run's messages are the user's latest."""

from collections.abc import Sequence
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    TextContent,
    TextPart,
    ToolCallPart,
    UserPromptPart,
)

from moot.guard.sdks.run import Message, digest


def new_messages(ctx: RunContext[Any]) -> list[Message]:
    """The run's prompt, and those that end its history with no response, as a web UI sends them.

    A UI makes its messages afresh each time, so one is also named by all that was said before it.
    """
    history = ctx.messages
    responses = (n + 1 for n, each in enumerate(history) if isinstance(each, ModelResponse))
    start = max(responses, default=0)
    said = [words for message in history[:start] for words in _said_in(message)]
    found: list[Message] = []

    def add(content: str | Sequence[Any], origin: str | None, *, is_new: bool = False) -> None:
        said.append(text := words_in(content))
        names = [digest([origin, text]), digest(said)] if start else [digest([origin, text])]
        found.append(Message(text, names, is_new, may_be_a_summary=not start))

    for request in history[start:]:
        # An earlier run has heard its own prompt. The rest of what it wrote is from its tools.
        if start and (request.run_id or any(hasattr(p, "tool_call_id") for p in request.parts)):
            continue
        for part in request.parts:
            if isinstance(part, UserPromptPart):
                add(part.content, request.run_id or part.timestamp.isoformat())
    if ctx.prompt is not None:
        add(ctx.prompt, ctx.run_id, is_new=True)
    return found[:-1] + [last._replace(may_be_a_summary=False) for last in found[-1:]]


def words_in(content: str | Sequence[Any]) -> str:
    """Attachments are left out."""
    items = [content] if isinstance(content, str) else content
    words = (item.content if isinstance(item, TextContent) else item for item in items)
    return "\n".join(each for each in words if isinstance(each, str))


def _said_in(message: ModelMessage) -> list[str]:
    return [
        part.tool_call_id if isinstance(part, ToolCallPart) else words_in(part.content)
        for part in message.parts
        if isinstance(part, UserPromptPart | TextPart | ToolCallPart)
    ]
