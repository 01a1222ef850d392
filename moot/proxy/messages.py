"""The few parts of MCP's messages that the proxy reads or writes. All else stays as it came."""

import json
from collections.abc import Mapping
from typing import Any

from mcp import types

from moot.tools.mcp import json_in, text_in

Json = dict[str, Any]

_ENVELOPE = (
    types.PROTOCOL_VERSION_META_KEY,
    types.CLIENT_INFO_META_KEY,
    types.CLIENT_CAPABILITIES_META_KEY,
)
_TASKS = "io.modelcontextprotocol/tasks"


def object_at(value: Mapping[str, Any] | None, key: str) -> Json:
    """Empty where the key is missing, or holds something else."""
    found = (value or {}).get(key)
    return found if isinstance(found, dict) else {}


def envelope_of(params: Json) -> Json:
    """What each request says of its client from protocol 2026-07-28 on. Before that, nothing."""
    meta = object_at(params, "_meta")
    if types.PROTOCOL_VERSION_META_KEY not in meta:
        return {}
    return {key: meta[key] for key in _ENVELOPE if key in meta}


def without_tasks(capabilities: Json) -> Json:
    """A task's result is fetched by a later request, where no regulation would see it."""
    kept = {name: value for name, value in capabilities.items() if name != "tasks"}
    if _TASKS in (extensions := object_at(kept, "extensions")):
        kept["extensions"] = {name: value for name, value in extensions.items() if name != _TASKS}
    return kept


def tool_error(text: str, params: Json) -> Json:
    """The answer to a call with these parameters."""
    result = {"content": [{"type": "text", "text": text}], "isError": True}
    return result | {"resultType": "complete"} if envelope_of(params) else result


def with_text(result: Json, text: str) -> Json:
    return result | {"content": [*result.get("content", ()), {"type": "text", "text": text}]}


def read_result(result: Json) -> tuple[Any, bool]:
    """What checks read of a tool's result, and whether the call succeeded. Raises ValueError."""
    if result.get("resultType", "complete") != "complete":
        raise ValueError("it is not a finished result")
    # Some servers leave the text out when they give structured content.
    given = {"content": []} | result if "structuredContent" in result else result
    read = types.CallToolResult.model_validate(given, by_name=False)
    if not isinstance(result.get("isError"), bool | None):
        raise ValueError("its isError is neither true nor false")
    if read.structured_content is not None and not read.is_error:
        return read.structured_content, True
    return text_in(read.content), not read.is_error


def text_beside(result: Json) -> str:
    """The text of a valid result, where it says more than its structured content does."""
    if (structured := result.get("structuredContent")) is None:
        return ""
    # The SDKs repeat it as text, without their wrapper, and a list as a block for each item.
    inner = structured.get("result") if isinstance(structured, dict) else structured
    repeated = {_canonical(each) for each in [structured, inner]}
    repeated.update(map(_canonical, inner if isinstance(inner, list) else ()))
    texts = (object_at(block, "resource") or block for block in result.get("content", ()))
    return "\n".join(
        text
        for block in texts
        if isinstance(text := block.get("text"), str)
        and _canonical(text) not in repeated
        and ((data := json_in(text)) is None or _canonical(data) not in repeated)
    )


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
