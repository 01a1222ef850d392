"""Lists of tool definitions, as OpenAI, Anthropic, MCP and moot's own JSON write them."""

from typing import Any

from moot.tools.published import modern, parameters_from
from moot.tools.tool import Schema, Tool

_PARAMETERS = ("parameters", "input_schema", "inputSchema")
_RETURNS = ("returns", "output_schema", "outputSchema")
_HINTS = ("readOnlyHint", "read_only_hint")


def read_tools(value: Any, *, lenient: bool = False) -> dict[str, Tool]:
    """Raises ValueError for an item that is no tool, unless `lenient`, which leaves it out."""
    tools: dict[str, Tool] = {}
    for n, spec in enumerate(definitions_in(value, lenient=lenient), 1):
        try:
            tool = _tool(spec)
        except ValueError as error:
            if lenient:
                continue
            raise ValueError(f"item {n} is not a tool: {error}") from None
        earlier = tools.get(tool.name)
        if earlier and not lenient and earlier.spec() != tool.spec():
            raise ValueError(f"item {n} is a second, different tool called '{tool.name}'")
        if not earlier or not tool.read_only:
            tools[tool.name] = tool
    return tools


def is_tool_list(value: Any) -> bool:
    """Whether it is meant as one, even if it cannot be read."""
    match value:
        case list() | {"tools": list()} | {"jsonrpc": _} | {"result": {"tools": _}}:
            return True
        case {"data": {"jsonrpc": _}}:
            return True
        case {"name": str()}:
            return any(key in value for key in _PARAMETERS)
    return False


def definitions_in(value: Any, *, lenient: bool = False) -> list[Any]:
    """Those in a list, under `tools`, or in MCP's replies to `tools/list`, one for each page."""
    found: list[Any] = []
    more = None
    for item in value if isinstance(value, list) else [value]:
        match _result(item, lenient):
            case {"tools": list(specs)} as page if "name" not in page:
                found += specs
                more = page.get("nextCursor") or page.get("next_cursor")
            case spec:
                found.append(spec)
    if more and not lenient:
        raise ValueError(
            "has only part of the server's tools, since it ends with a 'nextCursor'. "
            "Put the replies for all the pages in one JSON list"
        )
    return found


def _result(item: Any, lenient: bool) -> Any:
    match item:
        case {"data": {"jsonrpc": _} as reply}:  # a server-sent event, which is also YAML
            return _result(reply, lenient)
        case {"result": {"tools": list()} as result} if not item.get("error"):
            return result
        case {"jsonrpc": _, "error": {"message": message}} if not lenient:
            raise ValueError(f"holds the server's error, not its tools: {message!s:.200}")
        case {"jsonrpc": _} if not lenient:
            raise ValueError("is JSON-RPC with no 'result.tools'. Save the reply to 'tools/list'")
    return item


def _tool(spec: Any) -> Tool:
    if isinstance(spec, dict) and isinstance(spec.get("function"), dict):
        spec = spec["function"]
    if not (isinstance(spec, dict) and isinstance(spec.get("name"), str)):
        raise ValueError("it has no name")
    # `returns` is also a common key for a sentence about the result.
    returns = next((spec[key] for key in _RETURNS if isinstance(spec.get(key), dict)), None)
    return Tool(
        name=spec["name"],
        description=str(spec.get("description") or ""),
        parameters=parameters_from(_parameters(spec)),
        returns=returns and modern(returns),
        read_only=_only_reads(spec),
    )


def _parameters(spec: dict[str, Any]) -> Schema:
    key = next((key for key in _PARAMETERS if spec.get(key)), None)
    if key and not isinstance(spec[key], dict):
        raise ValueError(f"its '{key}' must be a JSON Schema, written as an object")
    return dict(spec[key]) if key else {}


def _only_reads(spec: dict[str, Any]) -> bool:
    """Only where it says so with `true`, and nowhere says otherwise."""
    marks = [spec.get("read_only")]
    if isinstance(annotations := spec.get("annotations"), dict):
        marks += [annotations.get(hint) for hint in _HINTS]
    given = [mark for mark in marks if mark is not None]
    return bool(given) and all(mark is True for mark in given)
