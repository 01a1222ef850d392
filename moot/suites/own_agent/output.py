"""Whatever the user's agent returns, read as its reply."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Collection
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from pydantic_core import to_jsonable_python

from moot.files.json import to_json
from moot.models import replies
from moot.models.faults import BadReply


def as_async(function: Callable[[Any], Any]) -> Callable[[Any], Awaitable[Any]]:
    """A sync function gets a thread, so that it cannot hold up the other agents."""

    async def call(given: Any) -> Any:
        result = await asyncio.to_thread(function, given)
        return await result if inspect.isawaitable(result) else result

    return call


def reply_in(output: Any, tools: Collection[str], earlier: Collection[str]) -> AIMessage:
    """Raises BadReply, since an agent that stopped short must not pass for one that declined.
    `earlier` names the tools that it has called."""
    match output:
        case {"__interrupt__": [_, *_]}:
            raise BadReply("it paused for a person. Leave `ask` to the episode, with --checks post")
        case {"structured_response": answer} if answer is not None:
            output = to_json(to_jsonable_python(answer, fallback=str))
        case {"messages": [*_, last]} | [*_, last]:
            (output,) = convert_to_messages([last])
        case {"output": str(text)}:
            output = text
    if isinstance(output, BaseMessage) and output.type == "tool":  # a tool with `return_direct`
        output = str(output.text)
    message = AIMessage(output) if isinstance(output, str) else output
    if not isinstance(message, AIMessage):
        raise BadReply(f"it ended with {type(output).__name__}, where its reply should be")
    if message.tool_calls or message.invalid_tool_calls:
        raise BadReply("it ended with a call that it had not made, where its reply should be")
    replies.check_whole(message)
    replies.check_no_call_in_text(message, tools, earlier)
    # Its user would see all of its text, so even a `<think>` block is reviewed and graded.
    return AIMessage(
        str(message.text) or replies.text_of(message), response_metadata=replies.VERBATIM
    )
