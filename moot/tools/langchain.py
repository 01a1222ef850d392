"""A LangChain tool as a tool."""

import asyncio
from typing import TYPE_CHECKING
from uuid import uuid4

from moot.files.json import to_json
from moot.records.trajectory import REPLY
from moot.secrets import redact
from moot.tools.published import parameters_from
from moot.tools.tool import Args, OutcomeUnknown, Schema, Tool, ToolError, valid_name
from moot.tools.web import UNKNOWN, observation

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool


def from_langchain(tool: "BaseTool", *, read_only: bool = False, timeout: float = 30) -> Tool:
    """It counts as a write, unless `read_only` or `readOnlyHint` in its metadata is set."""
    from langchain_core.utils.function_calling import convert_to_openai_tool

    name = valid_name(tool.name)
    reads = read_only or (tool.metadata or {}).get("readOnlyHint") is True
    parameters: Schema = {"type": "object", "properties": {}}
    if isinstance(tool.args_schema, dict):
        # Not through LangChain's conversion, which cuts circular references short.
        parameters |= parameters_from(tool.args_schema)
    else:
        parameters |= convert_to_openai_tool(tool)["function"].get("parameters", {})
        # Injected arguments are left out of the schema, and the model must not supply them either.
        parameters |= {"additionalProperties": False}

    async def send(args: Args) -> str:
        call = {"type": "tool_call", "id": uuid4().hex, "name": tool.name, "args": dict(args)}
        try:
            async with asyncio.timeout(timeout):
                result = await tool.ainvoke(call)
        except TimeoutError:
            late = f"{name} did not answer in time."
            raise (ToolError(late) if reads else OutcomeUnknown(f"{late} {UNKNOWN}")) from None
        except Exception as error:  # the user's own code, which can raise anything
            raise ToolError(observation(redact(f"{type(error).__name__}: {error}"), 2000)) from None
        content = getattr(result, "content", str(result))
        text = observation(content if isinstance(content, str) else to_json(content))
        if getattr(result, "status", None) == "error":
            raise ToolError(redact(text))
        return text

    return Tool(
        name=f"{name}_2" if name == REPLY else name,
        description=" ".join(tool.description.split()),
        parameters=parameters,
        read_only=reads,
        send=send,
    )
