"""The plain keywords of OpenAPI's schema dialects, as JSON Schema 2020-12 has them.

Whatever is malformed is dropped: the server has the last word, and one slip in a large document
should not cost the user a tool.
"""

import json
import re
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

from moot.tools.openapi.document import Node, listed, mapping
from moot.tools.tool import Schema

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}
_NOTES = {"description", "default", "examples", "format", "deprecated", "readOnly", "writeOnly"}


@cache
def _compiles(pattern: str) -> bool:
    try:
        with warnings.catch_warnings(action="error"):
            re.compile(pattern)
    except (re.error, Warning, OverflowError, RecursionError):
        return False
    return True


def is_pattern(value: Any) -> bool:
    return isinstance(value, str) and _compiles(value)


_COUNTS = [end + what for end in ("min", "max") for what in ("Length", "Items", "Properties")]
_BOUNDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]
_VALID: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(["description", "format", "contentMediaType"], lambda v: isinstance(v, str)),
    **dict.fromkeys(["readOnly", "writeOnly", "deprecated", "uniqueItems"], lambda v: v is True),
    **dict.fromkeys(_COUNTS, lambda v: type(v) is int and v >= 0),
    **dict.fromkeys(_BOUNDS, lambda v: type(v) in (int, float)),
    **dict.fromkeys(["const", "default"], lambda v: True),
    "multipleOf": lambda v: type(v) is int and v > 0,  # in floats, 19.99 is no multiple of 0.01
    "enum": lambda v: isinstance(v, list) and bool(v),
    "pattern": is_pattern,
}


def plain_keywords(raw: Node) -> Schema:
    """The keywords that hold no further schema."""
    schema: Schema = {}
    declared = [str(name).lower() for name in listed(raw.get("type")) or [raw.get("type", "")]]
    types = list(dict.fromkeys("null" if name == "none" else name for name in declared))
    if types == ["file"]:
        schema = {"type": "string", "format": "binary"}
    elif raw.get("type") and all(name in _TYPES for name in types):
        schema["type"] = types[0] if len(types) == 1 else types
    schema |= {key: value for key, value in raw.items() if key in _VALID and _VALID[key](value)}
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if raw.get(exclusive) is True and bound in schema:
            schema[exclusive] = schema.pop(bound)
    if types == ["string"] and "enum" in schema:  # YAML's `enum: [1, true]`
        schema["enum"] = [
            json.dumps(v) if isinstance(v, int | float) else v for v in schema["enum"]
        ]
    # A default is filled in and sent, so a wrong one would spoil every call.
    if "default" in schema and not _fits(schema["default"], schema, types):
        del schema["default"]
    example = next(iter(listed(raw.get("examples"))), raw.get("example"))
    if isinstance(example, str | int | float) and len(str(example)) <= 100:
        schema["examples"] = [example]
    required = [str(name) for name in listed(raw.get("required"))]
    fields = mapping(raw.get("properties")).items()
    required += [name for name, field in fields if mapping(field).get("required") is True]
    return schema | ({"required": list(dict.fromkeys(required))} if required else {})


def _fits(value: Any, schema: Schema, types: list[str]) -> bool:
    typed = "type" not in schema or any(type(value) in _TYPES.get(name, ()) for name in types)
    if not typed or value is None or value not in schema.get("enum", [value]):
        return False
    if type(value) in (int, float):
        return bool(schema.get("minimum", value) <= value <= schema.get("maximum", value))
    return True


def or_null(schema: Schema) -> Schema:
    if "type" not in schema or schema.keys() & {"const", "allOf", "anyOf", "oneOf", "$ref"}:
        notes = {key: value for key, value in schema.items() if key in _NOTES}
        rest = {key: value for key, value in schema.items() if key not in _NOTES}
        return {"anyOf": [rest, {"type": "null"}]} | notes if rest else schema
    types = listed(schema["type"]) or [schema["type"]]
    widened: Schema = {"type": list(dict.fromkeys([*types, "null"]))}
    if None not in schema.get("enum", [None]):
        widened["enum"] = [*schema["enum"], None]
    return schema | widened


def only_notes(schema: Schema) -> bool:
    return schema.keys() <= _NOTES


def merged(parts: list[Schema]) -> Schema:
    """One schema for `allOf`. Parts that cannot be joined stay under that keyword."""
    whole: Schema = {}
    apart: list[Schema] = []
    for part in parts:
        shared = (whole.keys() & part.keys()) - _NOTES - {"properties", "required", "allOf"}
        if "$ref" in part or any(whole[key] != part[key] for key in shared):
            apart.append(part)
            continue
        apart += part.get("allOf", [])
        fields = dict(whole.get("properties", {}))
        for name, field in part.get("properties", {}).items():
            clashes = name in fields and fields[name] is not field
            fields[name] = merged([fields[name], field]) if clashes else field
        required = list(dict.fromkeys([*whole.get("required", []), *part.get("required", [])]))
        whole |= {key: value for key, value in part.items() if key != "allOf"}
        whole |= {"properties": fields} if fields else {}
        whole |= {"required": required} if required else {}
    return whole | ({"allOf": apart} if apart else {})
