"""A schema's top level as one plain object, which is all that providers take there."""

from typing import Any

from moot.tools.keywords import types_of
from moot.tools.published import definition
from moot.tools.tool import Schema

_CHOICES = ("anyOf", "oneOf")
_NOT_PLAIN = {*_CHOICES, "allOf", "$ref", "not", "enum", "const", "if", "then", "else"}
_NOT_PLAIN |= {"dependentSchemas"}


def may_be_an_object(schema: Schema, root: Schema, seen: tuple[str, ...] = ()) -> bool:
    if "type" in schema:
        return "object" in types_of(schema)
    values = [schema["const"]] if "const" in schema else schema.get("enum", [{}])
    parts, seen = _parts(schema, root, seen)
    return (
        any(isinstance(value, dict) for value in values)
        and all(may_be_an_object(part, root, seen) for part in parts)
        and all(_options(schema[key], root, seen) for key in _CHOICES if key in schema)
    )


def flattened(schema: Schema, root: Schema, seen: tuple[str, ...] = ()) -> Schema:
    """An object that offers the properties of every branch, and requires what all of them do.

    It accepts more than the schema, so it is for showing and never for validation.
    """
    flat = {key: value for key, value in schema.items() if key not in _NOT_PLAIN}
    fields, required = dict(schema.get("properties", {})), list(schema.get("required", []))
    notes = [schema["description"]] if schema.get("description") else []
    parts, seen = _parts(schema, root, seen)
    for part in (flattened(part, root, seen) for part in parts):
        fields |= {name: fields.get(name, {}) | f for name, f in part["properties"].items()}
        required += part.get("required", [])
        notes += [part["description"]] if "description" in part else []
    branches = [schema[key] for key in ("then", "else") if key in schema]
    branches += schema.get("dependentSchemas", {}).values()
    others = [flattened(branch, root, seen) for branch in branches]
    for key in _CHOICES:
        options = [flattened(o, root, seen) for o in _options(schema.get(key, []), root, seen)]
        needs = [option.get("required", []) for option in options]
        shared = [name for names in needs for name in names if all(name in n for n in needs)]
        required += shared
        notes += _either([[name for name in names if name not in shared] for names in needs])
        others += options
    fields |= {name: field for name, field in _offered(others).items() if not fields.get(name)}
    fields |= {name: {} for name in required if name not in fields}
    flat |= {"type": "object", "properties": fields}
    flat |= {"required": list(dict.fromkeys(required))} if required else {}
    return flat | ({"description": " ".join(dict.fromkeys(notes))} if notes else {})


def _parts(
    schema: Schema, root: Schema, seen: tuple[str, ...]
) -> tuple[list[Schema], tuple[str, ...]]:
    """The schemas that must hold as well, and the references followed so far."""
    parts = list(schema.get("allOf", []))
    if "$ref" not in schema or schema["$ref"] in seen:
        return parts, seen
    return [*parts, definition(schema["$ref"], root)], (*seen, schema["$ref"])


def _options(options: list[Schema], root: Schema, seen: tuple[str, ...]) -> list[Schema]:
    return [option for option in options if may_be_an_object(option, root, seen)]


def _offered(branches: list[Schema]) -> Schema:
    """Each property, in any of the forms that the branches give it."""
    forms: dict[str, list[Any]] = {}
    for branch in branches:
        for name, field in branch["properties"].items():
            known = forms.setdefault(name, [])
            if field and field not in known:
                known.append(field)
    return {name: {"anyOf": f} if len(f) > 1 else next(iter(f), {}) for name, f in forms.items()}


def _either(needs: list[list[str]]) -> list[str]:
    choices = list(dict.fromkeys(" and ".join(names) for names in needs))
    return [f"Give {', or '.join(choices)}."] if len(choices) > 1 and all(choices) else []
