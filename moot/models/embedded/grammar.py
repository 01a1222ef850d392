"""Grammars, in llguidance's Lark dialect, that admit only calls which fit a tool's schema."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from llguidance import LLMatcher

from moot.errors import InputError
from moot.models.embedded.actions import Tool, write_name

MAX_STRING = 1000
MAX_ITEMS = 16

_LAYOUT = {
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
    "coerce_one_of": True,
    # Keywords that no grammar can express, such as uniqueItems, are left to the caller to check.
    "lenient": True,
}
_DEFINITIONS = ("$defs", "definitions")
_SCHEMA_MAPS = ("properties", *_DEFINITIONS)
_SUBSCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf")
_OTHER_REFERENCE = re.compile(r'"\$ref": "#(?:"|/(?!\$defs/|definitions/))')


def action_grammar(tools: Sequence[Tool]) -> str:
    """One call to any of `tools`, after the space that follows `Action:`."""
    rules = [f"start: {' | '.join(f'call_{n}' for n in range(len(tools)))}"]
    for n, tool in enumerate(tools):
        rules += _call_rules(f"call_{n}", tool)
    return "\n".join(rules)


def json_grammar(tool: Tool) -> str:
    """The tool's arguments as one JSON object."""
    return f"start: {_value(tool.schema, f'tool {tool.name!r}')}"


def reaches_bound(value: object) -> bool:
    """Whether a string in `value` was ended by MAX_STRING, and so perhaps in mid-word."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return any(map(reaches_bound, value))
    return isinstance(value, str) and len(value) == MAX_STRING


def _call_rules(rule: str, tool: Tool) -> list[str]:
    """Required parameters come first, and then any of the optional ones, in order."""
    names = [*tool.required, *tool.optional]
    rules = []
    for n, name in enumerate(names):
        value = _value(_parameter(tool, name), f"tool {tool.name!r}, parameter {name!r}")
        rules += [f"{rule}_{n}: {_literal(f'{write_name(name)}=')} {rule}_{n}_value"]
        rules += [f"{rule}_{n}_value: {value}"]

    def starting_at(first: int) -> str:
        later = (
            f'(", " {rule}_{n}){"" if n < len(tool.required) else "?"}'
            for n in range(first + 1, len(names))
        )
        return " ".join([f"{rule}_{first}", *later])

    if tool.required:
        arguments = starting_at(0)
    else:
        arguments = f"({' | '.join(map(starting_at, range(len(names))))})?" if names else ""
    return [f'{rule}: {_literal(f" {write_name(tool.name)}(")} {arguments} ")"', *rules]


def _parameter(tool: Tool, name: str) -> dict[str, Any]:
    """One parameter's schema, with whatever its references point to in the tool's."""
    own = tool.properties.get(name)
    own = own if isinstance(own, dict) else {}
    schema = {key: tool.schema[key] for key in _DEFINITIONS if key in tool.schema} | own
    if not _OTHER_REFERENCE.search(json.dumps(schema)):
        return schema
    text = json.dumps(own | {"$defs": {"tool": tool.schema}})
    return dict(json.loads(re.sub(r'("\$ref": "#)(?=["/])', r"\1/$defs/tool", text)))


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _value(schema: dict[str, Any], place: str) -> str:
    # The parts of an allOf each list only some of the properties, so none of them can be closed.
    close = '"allOf"' not in json.dumps(schema)
    # Bounds can contradict a schema, as with a pattern that needs a longer string.
    for candidate in (_bounded(schema, close), schema):
        value = f"%json {json.dumps(candidate | {'x-guidance': _LAYOUT})}"
        if not (problem := _problem(value)):
            return value
    raise InputError(
        f"{place}: the embedded model cannot follow this schema ({problem}). "
        "Simplify the schema, or use another model."
    )


@lru_cache(maxsize=1024)
def _problem(value: str) -> str:
    failed, messages = LLMatcher.validate_grammar_with_warnings(f"start: {value}")
    if not failed:
        return ""
    # The lines that quote the schema are indented.
    return " ".join(line for line in messages[0].splitlines() if not line.startswith(" "))


def _bounded(schema: Any, close: bool) -> Any:
    """The schema with an end to its strings and arrays and, if `close`, no unlisted properties."""
    if isinstance(schema, list):
        return [_bounded(part, close) for part in schema]
    if not isinstance(schema, dict) or "enum" in schema or "const" in schema:
        return schema
    schema = schema | {key: _bounded(schema[key], close) for key in _SUBSCHEMAS if key in schema}
    for key in _SCHEMA_MAPS:
        if isinstance(schema.get(key), dict):
            schema[key] = {name: _bounded(part, close) for name, part in schema[key].items()}
    kinds = schema.get("type") or ()
    if "string" in kinds:
        schema.setdefault("maxLength", MAX_STRING)
    if "array" in kinds:
        schema.setdefault("maxItems", max(MAX_ITEMS, schema.get("minItems", 0)))
    if close and schema.get("properties") and not {"anyOf", "oneOf"} & schema.keys():
        schema.setdefault("additionalProperties", False)
    return schema
