"""What moot needs of langchain-core's private names."""

from collections.abc import Sequence
from typing import Any, cast

from langchain_core.callbacks import AsyncCallbackManager
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool


def settings_of(chat: BaseChatModel) -> str:
    return f"{chat._get_llm_string()} {chat._identifying_params}"


def is_listened_to(chat: BaseChatModel) -> bool:
    """Whether a call made now would reach a callback: the model's, a caller's, or a tracer."""
    inherited = (var_child_runnable_config.get() or {}).get("callbacks")
    return bool(AsyncCallbackManager.configure(inherited, chat.callbacks, chat.verbose).handlers)


async def reply_without_callbacks(
    chat: BaseChatModel, messages: Sequence[BaseMessage], **bound: Any
) -> AIMessage:
    """What `ainvoke` gives, through the model's cache and rate limiter, with no run to report."""
    result = await chat._agenerate_with_cache(list(messages), **bound)
    return cast(AIMessage, result.generations[0].message)


class RawInputTool(BaseTool):
    """Its `_run` is given the input unparsed, and the call's id."""

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[Any, Any]:
        return (tool_input, tool_call_id), {}
