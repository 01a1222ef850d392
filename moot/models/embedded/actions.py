"""How a tool call is written and read: `name(parameter=JSON, ...)`, always on one line."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_NAME = re.compile(r"[\w.-]+", re.ASCII)
_LINE_BREAKS = {ord(character): f"\\u{ord(character):04x}" for character in "\x85\u2028\u2029"}


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]

    @classmethod
    def from_openai(cls, tool: Mapping[str, Any]) -> "Tool":
        function = tool["function"]
        schema = {"type": "object", **(function.get("parameters") or {})}
        return cls(function["name"], function.get("description") or "", schema)

    @property
    def required(self) -> list[str]:
        """In the order of their definitions, with any that have none at the end."""
        required = self.schema.get("required", [])
        return [name for name in dict.fromkeys([*self.properties, *required]) if name in required]

    @property
    def optional(self) -> list[str]:
        return [name for name in self.properties if name not in self.schema.get("required", [])]

    @property
    def properties(self) -> dict[str, Any]:
        return dict(self.schema.get("properties") or {})


def reply_tool(tools: Sequence[Tool]) -> Tool:
    """The action that ends the turn, under a name that none of `tools` has."""
    name = "final_answer"
    while any(tool.name == name for tool in tools):
        name += "_to_user"
    schema = {"properties": {"message": {"type": "string"}}, "required": ["message"]}
    return Tool(name, "Reply to the user and finish.", schema)


def write_name(name: str) -> str:
    return name if _NAME.fullmatch(name) else write_value(name)


def write_value(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str).translate(_LINE_BREAKS)


def write_call(name: str, args: Mapping[str, Any]) -> str:
    pairs = (f"{write_name(key)}={write_value(value)}" for key, value in args.items())
    return f"{write_name(name)}({', '.join(pairs)})"


def read_call(text: str) -> tuple[str, dict[str, Any]]:
    """The inverse of `write_call`. Raises ValueError for a call that was cut short."""
    name, rest = read_name(text)
    args = {}
    rest = rest.removeprefix("(")
    while rest != ")":
        key, rest = read_name(rest.removeprefix(", "))
        args[key], rest = _read_value(rest.removeprefix("="))
    return name, args


def read_name(text: str) -> tuple[str, str]:
    """The name that `text` starts with, and what follows it."""
    if plain := _NAME.match(text):
        return plain[0], text[plain.end() :]
    return _read_value(text)


def read_open_string(text: str) -> str:
    """As much as can be read of the first JSON string in `text`, which may lack its end."""
    string = re.search(r'"(?:[^"\\]|\\[^u]|\\u[0-9a-fA-F]{4})*', text)
    return str(json.loads(f'{string[0]}"')) if string else ""


def _read_value(text: str) -> tuple[Any, str]:
    value, end = json.JSONDecoder().raw_decode(text)
    return value, text[end:]
