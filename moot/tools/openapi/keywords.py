"""The plain keywords of a document's schemas that are worth keeping.

Whatever is malformed is dropped: the server has the last word, and one slip in a large document
should not cost the user a tool.
"""

import json
from typing import Any

from moot.tools.dialects import NOTES
from moot.tools.keywords import BOUNDS, COUNTS, FLAGS, TEXTS, TYPES, is_sound, types_of
from moot.tools.openapi.document import Node, listed
from moot.tools.tool import Schema
from moot.tools.validation import reads_pattern

_KEPT = {*TEXTS, *COUNTS, *BOUNDS, "type", "enum", "const", "default", "multipleOf"}
_KEPT |= {"required", "dependentRequired"}


def plain_keywords(raw: Node) -> Schema:
    """The keywords that hold no further schema."""
    schema = {key: value for key, value in raw.items() if _is_kept(key, value)}
    types = types_of(schema)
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
    return schema


def _is_kept(key: str, value: Any) -> bool:
    if key == "pattern":
        return reads_pattern(value)
    if key in FLAGS:
        return value is True
    return key in _KEPT and is_sound(key, value) and (key != "required" or bool(value))


def _fits(value: Any, schema: Schema, types: list[str]) -> bool:
    typed = "type" not in schema or any(type(value) in TYPES.get(name, ()) for name in types)
    if not typed or value is None or value not in schema.get("enum", [value]):
        return False
    if type(value) in (int, float):
        return bool(schema.get("minimum", value) <= value <= schema.get("maximum", value))
    return True


def only_notes(schema: Schema) -> bool:
    return schema.keys() <= NOTES


def merged(parts: list[Schema]) -> Schema:
    """One schema for `allOf`. Parts that cannot be joined stay under that keyword."""
    whole: Schema = {}
    apart: list[Schema] = []
    for part in parts:
        shared = (whole.keys() & part.keys()) - NOTES - {"properties", "required", "allOf"}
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
