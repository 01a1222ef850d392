"""Older drafts of JSON Schema, and OpenAPI's dialects, said in the words of draft 2020-12.

The dialect is told from each keyword's shape, since `$schema` is often missing or wrong. Nothing
that constrains a value is dropped, even where it is malformed.
"""

from typing import Any

from moot.tools.keywords import types_of
from moot.tools.tool import Schema

NOTES = {"description", "default", "examples", "format", "deprecated", "readOnly", "writeOnly"}


def modern_keywords(raw: Schema) -> Schema:
    """One level of a schema. Those inside it, and `nullable`, are left as they are."""
    # Clients that dump their own objects write null for each keyword that is not set.
    schema = {k: v for k, v in raw.items() if v is not None or k in ("const", "default")}
    for rewrite in (_type, _bounds, _tuple, _dependencies, _required):
        rewrite(schema)
    return schema


def is_nullable(raw: Schema) -> bool:
    return raw.get("nullable") is True or raw.get("x-nullable") is True


def or_null(schema: Schema) -> Schema:
    if "type" not in schema or schema.keys() & {"const", "allOf", "anyOf", "oneOf", "$ref"}:
        notes = {key: value for key, value in schema.items() if key in NOTES}
        rest = {key: value for key, value in schema.items() if key not in NOTES}
        return {"anyOf": [rest, {"type": "null"}]} | notes if rest else schema
    types = types_of(schema)
    widened: Schema = {"type": types if "null" in types else [*types, "null"]}
    if isinstance(schema.get("enum"), list) and None not in schema["enum"]:
        widened["enum"] = [*schema["enum"], None]
    return schema | widened


def _type(schema: Schema) -> None:
    """Gemini writes types in capitals, and YAML reads a bare `null` as no text at all."""
    names = [str(name).lower() for name in types_of(schema)]
    names = list(dict.fromkeys("null" if name == "none" else name for name in names))
    if names == ["file"]:
        schema.update(type="string", format=schema.get("format", "binary"))
    elif names == ["any"]:
        del schema["type"]
    elif names:
        schema["type"] = names[0] if len(names) == 1 else names


def _bounds(schema: Schema) -> None:
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if schema.get(exclusive) is True and bound in schema:
            schema[exclusive] = schema.pop(bound)
        elif isinstance(schema.get(exclusive), bool):
            del schema[exclusive]


def _tuple(schema: Schema) -> None:
    rest = schema.pop("additionalItems", None)
    if isinstance(schema.get("items"), list):
        if first := schema.pop("items"):
            schema["prefixItems"] = first
        if rest is not None:
            schema["items"] = rest


def _dependencies(schema: Schema) -> None:
    if not isinstance(schema.get("dependencies"), dict):
        return
    for name, needs in schema.pop("dependencies").items():
        key = "dependentRequired" if isinstance(needs, list) else "dependentSchemas"
        if isinstance(others := schema.get(key, {}), dict):
            schema[key] = others | {name: needs}


def _required(schema: Schema) -> None:
    """Draft 3, and many hand-written schemas, put `required: true` on the property itself."""
    if isinstance(schema.get("required"), bool):
        del schema["required"]
    names, fields = schema.get("required", []), schema.get("properties")
    if not isinstance(names, list):
        return
    if isinstance(fields, dict):
        names = names + [name for name, field in fields.items() if _says_required(field)]
    if names:
        schema["required"] = list(dict.fromkeys(map(str, names)))


def _says_required(field: Any) -> bool:
    return isinstance(field, dict) and field.get("required") is True
