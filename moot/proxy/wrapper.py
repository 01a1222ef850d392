"""The wrapper that Python's MCP SDKs put round a result which is not an object.

Checks read what the tool's function returned, as they do where the same tool is tested or guarded
with no MCP in between.
"""

from typing import Any

from moot.proxy.messages import Json, object_at


def unwrapped(value: Any, definition: Json) -> Any:
    is_wrapper = _wraps(definition) and isinstance(value, dict) and value.keys() == {"result"}
    return value["result"] if is_wrapper else value


def without_wrapper(definition: Json) -> Json:
    """For lint. Text may hold JSON, so nothing is known of its fields."""
    if not _wraps(definition):
        return definition
    schema = object_at(definition, "outputSchema")
    inner = object_at(schema["properties"], "result")
    shared = {"$defs": schema["$defs"]} if "$defs" in schema else {}
    return definition | {"outputSchema": None if inner.get("type") == "string" else inner | shared}


def _wraps(definition: Json) -> bool:
    """FastMCP marks it. The official SDK gives it no title, or in older versions names it for the
    function. A class of the user's own has a title that starts with a capital."""
    schema = object_at(definition, "outputSchema")
    if object_at(schema, "properties").keys() != {"result"}:
        return False
    title = str(schema.get("title", ""))
    is_a_class = title[:1].isupper() and title != f"{definition['name']}Output"
    return not is_a_class or schema.get("x-fastmcp-wrap-result") is True
