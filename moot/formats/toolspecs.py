"""Lists of tool definitions, as OpenAI, Anthropic, MCP and moot's own JSON write them."""

from typing import Any

from moot.tools.tool import Tool


def read_tools(specs: Any, *, lenient: bool = False) -> dict[str, Tool]:
    """Raises ValueError for an item that is no tool, unless `lenient`."""
    tools = {}
    for n, spec in enumerate(specs if isinstance(specs, list) else [specs], 1):
        if isinstance(spec, dict) and isinstance(spec.get("function"), dict):
            spec = spec["function"]
        if isinstance(spec, dict) and isinstance(spec.get("name"), str):
            tools[spec["name"]] = Tool(
                name=spec["name"],
                description=str(spec.get("description") or ""),
                parameters=_schema(spec, "parameters", "input_schema", "inputSchema") or {},
                returns=_schema(spec, "returns", "outputSchema"),
                read_only=spec.get("read_only") is True,
            )
        elif not lenient:
            raise ValueError(f"item {n} is not a tool: it has no name")
    return tools


def _schema(spec: dict[str, Any], *keys: str) -> dict[str, Any] | None:
    return next((spec[key] for key in keys if isinstance(spec.get(key), dict)), None)
