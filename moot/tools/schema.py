"""A JSON Schema of any draft: what a model is shown of it, and values checked against it."""

from collections.abc import Callable
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker
from jsonschema.exceptions import SchemaError, best_match
from jsonschema.protocols import Validator

from moot.tools.flattening import flattened, may_be_an_object
from moot.tools.keywords import children, is_pattern, is_sound, types_of, with_children
from moot.tools.names import argument_names, noting_name
from moot.tools.published import definition, modern
from moot.tools.tool import Args, Schema
from moot.tools.validation import compiled, completed, reads_pattern

_FORMATS = FormatChecker(())
_FORMATS.checks("regex")(reads_pattern)


def object_of(**properties: Schema) -> Schema:
    """The schema of an object with just these properties."""
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties} | closed


def check_schema(schema: Schema) -> None:
    """Raises SchemaError, also for a reference that leads nowhere."""
    try:
        schema = modern(schema)
    except ValueError as error:
        raise SchemaError(str(error)) from None
    Draft202012Validator.check_schema(schema, format_checker=_FORMATS)
    waiting = [schema]
    for node in waiting:
        if "$ref" in node and definition(node["$ref"], schema) is None:
            raise SchemaError(f"the reference '{node['$ref']}' leads nowhere in it")
        waiting += children(node)


def validator(schema: Schema) -> Callable[[Any], Any]:
    """A function that returns its value with defaults filled in, or raises ValueError."""

    @cache
    def prepared() -> tuple[Schema, Validator]:
        root = modern(schema)
        return root, compiled(root)

    def validate(value: Any) -> Any:
        try:
            root, checker = prepared()
            if not (error := best_match(checker.iter_errors(value))):
                return completed(value, root, root, checker)
        except Exception as fault:  # a schema from a user's file can be wrong in any way
            cause = str(fault).partition("\n")[0][:200]
            raise ValueError(f"its schema cannot be used ({cause}).") from None
        place = ".".join(map(str, error.absolute_path))
        raise ValueError(f"{place + ': ' if place else ''}{error.message[:300]}.")

    return validate


def for_providers(schema: Schema) -> Schema:
    """The schema in a form that OpenAI and Anthropic accept for a tool's parameters.

    It may accept more than the schema, and may rename or wrap what it asks for. So pass what a
    model writes through `from_providers`, and validate that against the schema itself.
    """
    root = _sound(schema)
    if not may_be_an_object(root, root):
        shared = {"$defs": root.pop("$defs")} if "$defs" in root else {}
        return object_of(value=root) | shared
    flat = flattened(root, root)
    names = argument_names(flat["properties"])
    if all(name == offered for name, offered in names.items()):
        return flat
    flat["properties"] = {
        names[name]: field if names[name] == name else noting_name(field, name)
        for name, field in flat["properties"].items()
    }
    flat["required"] = [names[name] for name in flat.get("required", [])]
    return {k: v for k, v in flat.items() if k not in ("dependentRequired", "propertyNames")}


def from_providers(schema: Schema, written: Args) -> Any:
    """What a model wrote for `for_providers(schema)`, in the schema's own names and shape."""
    root = _sound(schema)
    if not may_be_an_object(root, root):
        return written.get("value")
    own = {offered: name for name, offered in offered_names(schema).items()}
    value = {own.get(key, key): item for key, item in written.items()}
    if len(value) < len(written):
        raise ValueError("one argument is given twice, under two names.")
    return value


def offered_names(schema: Schema) -> dict[str, str]:
    """The name that `for_providers` gives to each property of an object."""
    root = _sound(schema)
    return argument_names(flattened(root, root)["properties"])


def _sound(schema: Schema) -> Schema:
    """The schema without whatever a provider would refuse at any depth."""
    root = modern(schema)

    def clean(node: Any) -> Schema:
        if not isinstance(node, dict):
            return {"not": {}} if node is False else {}
        kept = {key: value for key, value in node.items() if is_sound(key, value)}
        if definition(kept.get("$ref"), root) is None:
            kept.pop("$ref", None)
        if not all(map(is_pattern, kept.get("patternProperties", {}))):
            del kept["patternProperties"]
            kept.pop("additionalProperties", None)
        if kept.get("items") is False:
            kept |= {"items": {}, "maxItems": len(kept.get("prefixItems", []))}
        if "array" in types_of(kept):
            kept.setdefault("items", {})
        closing = ("additionalProperties", "unevaluatedProperties", "unevaluatedItems")
        switches = {key: kept[key] for key in closing if isinstance(kept.get(key), bool)}
        return with_children(kept, clean) | switches

    return clean(root)
