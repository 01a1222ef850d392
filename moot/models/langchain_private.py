"""What moot needs of langchain-core's private names."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool


def settings_of(chat: BaseChatModel) -> str:
    return f"{chat._get_llm_string()} {chat._identifying_params}"


class RawInputTool(BaseTool):
    """Its `_run` is given the input unparsed, and the call's id."""

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[Any, Any]:
        return (tool_input, tool_call_id), {}
