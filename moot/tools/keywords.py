"""JSON Schema's keywords: which hold further schemas, and what a sound value is for the rest."""

import re
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

from moot.tools.tool import Schema

TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}
DEFS = "#/$defs/"

_HOLD_ONE = {"items", "contains", "additionalProperties", "propertyNames", "contentSchema", "not"}
_HOLD_ONE |= {"if", "then", "else", "unevaluatedItems", "unevaluatedProperties"}
_HOLD_A_LIST = {"allOf", "anyOf", "oneOf", "prefixItems"}
_HOLD_A_MAP = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}


def with_children(schema: Schema, change: Callable[[Any], Any]) -> Schema:
    """A copy, with `change` applied to each schema directly inside it."""
    copy = dict(schema)
    for key, value in schema.items():
        if key in _HOLD_ONE:
            copy[key] = change(value)
        elif key in _HOLD_A_LIST and isinstance(value, list):
            copy[key] = [change(item) for item in value]
        elif key in _HOLD_A_MAP and isinstance(value, dict):
            copy[key] = {name: change(item) for name, item in value.items()}
    return copy


def children(schema: Schema) -> list[Schema]:
    found: list[Any] = []
    with_children(schema, found.append)
    return [child for child in found if isinstance(child, dict)]


def types_of(schema: Schema) -> list[Any]:
    declared = schema.get("type", [])
    return declared if isinstance(declared, list) else [declared]


def is_sound(key: str, value: Any) -> bool:
    """Whether a keyword may have this value. One that is unknown may have any."""
    return key not in _SOUND or _SOUND[key](value)


def is_pattern(value: Any) -> bool:
    """Whether Python's `re` reads it, which is also what OpenAI's API asks of a pattern."""
    return isinstance(value, str) and _compiles(value)


@cache
def _compiles(pattern: str) -> bool:
    try:
        with warnings.catch_warnings(action="error"):
            re.compile(pattern)
    except (re.error, Warning, OverflowError, RecursionError):
        return False
    return True


def _are_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _are_types(value: Any) -> bool:
    names = value if isinstance(value, list) else [value]
    return bool(names) and _are_names(names) and set(names) <= TYPES.keys()


_SIZES = ("Length", "Items", "Properties", "Contains")
COUNTS = [end + size for end in ("min", "max") for size in _SIZES]
BOUNDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]
TEXTS = ["description", "format", "contentMediaType"]
FLAGS = ["readOnly", "writeOnly", "deprecated", "uniqueItems"]

_SOUND: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(_HOLD_ONE, lambda v: isinstance(v, dict | bool)),
    **dict.fromkeys(_HOLD_A_LIST, lambda v: isinstance(v, list) and bool(v)),
    **dict.fromkeys(_HOLD_A_MAP, lambda v: isinstance(v, dict)),
    **dict.fromkeys([*TEXTS, "title", "$ref", "$comment"], lambda v: isinstance(v, str)),
    **dict.fromkeys(FLAGS, lambda v: isinstance(v, bool)),
    **dict.fromkeys(COUNTS, lambda v: type(v) is int and v >= 0),
    **dict.fromkeys(BOUNDS, lambda v: type(v) in (int, float)),
    "multipleOf": lambda v: type(v) in (int, float) and v > 0,
    "enum": lambda v: isinstance(v, list) and bool(v),
    "examples": lambda v: isinstance(v, list),
    "pattern": is_pattern,
    "type": _are_types,
    "required": _are_names,
    "dependentRequired": lambda v: isinstance(v, dict) and all(map(_are_names, v.values())),
}
