"""Values checked against a JSON Schema."""

from collections.abc import Callable
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import SchemaError, best_match
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from moot.tools.tool import Schema


def object_of(**properties: Schema) -> Schema:
    """The schema of an object with just these properties."""
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties} | closed


def check_schema(schema: Schema) -> None:
    """Raises SchemaError, also for a reference that leads nowhere."""
    Draft202012Validator.check_schema(schema)
    root = DRAFT202012.create_resource(schema)
    waiting = [(Registry().resolver_with_root(root), root)]
    for resolver, resource in waiting:
        if isinstance(resource.contents, dict) and (reference := resource.contents.get("$ref")):
            try:
                resolver.lookup(reference)
            except Unresolvable:
                raise SchemaError(f"the reference '{reference}' leads nowhere in it") from None
        waiting += [(resolver.in_subresource(inner), inner) for inner in resource.subresources()]


def validator(schema: Schema) -> Callable[[Any], Any]:
    """A function that returns its value with defaults filled in, or raises ValueError."""
    # An empty registry keeps a remote `$ref` from being fetched.
    compiled = Draft202012Validator(schema, registry=Registry())

    def validate(value: Any) -> Any:
        try:
            error = best_match(compiled.iter_errors(value))
        except Exception as fault:  # a schema from a user's file can be wrong in any way
            cause = str(fault).partition("\n")[0][:200]
            raise ValueError(f"its schema cannot be used ({cause}).") from None
        if error:
            place = ".".join(map(str, error.absolute_path))
            raise ValueError(f"{place + ': ' if place else ''}{error.message[:300]}.")
        return _complete(value, schema)

    return validate


def _complete(value: Any, schema: Any) -> Any:
    """Fill in defaults, and give numbers their declared type: CEL cannot multiply int by double."""
    if not isinstance(schema, dict):
        return value
    if isinstance(value, dict):
        fields = {k: v for k, v in schema.get("properties", {}).items() if isinstance(v, dict)}
        defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
        return {k: _complete(v, fields.get(k)) for k, v in (defaults | value).items()}
    if isinstance(value, list):
        return [_complete(item, schema.get("items")) for item in value]
    if type(value) is int and schema.get("type") == "number" and abs(value) < 2**53:
        return float(value)
    if type(value) is float and schema.get("type") == "integer":
        return int(value)
    return value
