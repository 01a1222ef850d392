"""A JSON Schema validator that reads numbers and patterns as their publishers mean them."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import regex
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.protocols import Validator
from jsonschema.validators import extend
from referencing import Registry

from moot.tools.published import definition
from moot.tools.tool import Schema

_PATTERN_SECONDS = 5


def _multiple_of(validator: Validator, step: Any, value: Any, _: Any) -> Iterator[ValidationError]:
    """As decimals: in floats, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value!r} is not a multiple of {step}")


def _pattern(validator: Validator, pattern: Any, value: Any, _: Any) -> Iterator[ValidationError]:
    r"""JavaScript's patterns have `\p{L}` and `(?<name>...)`, which `re` lacks."""
    if isinstance(value, str) and not regex.search(pattern, value, timeout=_PATTERN_SECONDS):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def reads_pattern(pattern: Any) -> bool:
    try:
        regex.compile(pattern)
    except (regex.error, TypeError, OverflowError, RecursionError):
        return False
    return True


_Validator = extend(Draft202012Validator, {"multipleOf": _multiple_of, "pattern": _pattern})  # type: ignore[no-untyped-call]


def compiled(schema: Schema) -> Validator:
    # An empty registry keeps a remote `$ref` from being fetched.
    made: Validator = _Validator(schema, registry=Registry())
    return made


def completed(value: Any, schema: Any, root: Schema, validator: Validator) -> Any:
    """Fill in defaults, and give numbers their declared type: CEL cannot multiply int by double."""
    if not isinstance(schema, dict):
        return value

    def fits(value: Any, schema: Any) -> bool:
        return validator.evolve(schema=schema).is_valid(value)

    parts = [definition(schema.get("$ref"), root), *schema.get("allOf", [])]
    for key in ("anyOf", "oneOf"):
        fitting = [option for option in schema.get(key, []) if fits(value, option)]
        parts += fitting if len(fitting) == 1 else []
    for part in parts:
        value = completed(value, part, root, validator)
    if isinstance(value, dict):
        fields = {k: v for k, v in schema.get("properties", {}).items() if isinstance(v, dict)}
        # A default is sent, so one that its own schema refuses would spoil every call.
        defaults = {
            name: field["default"]
            for name, field in fields.items()
            if "default" in field and (name in value or fits(field["default"], field))
        }
        filled = defaults | value
        return {k: completed(v, fields.get(k), root, validator) for k, v in filled.items()}
    if isinstance(value, list):
        items = [*schema.get("prefixItems", []), *[schema.get("items")] * len(value)]
        return [completed(v, item, root, validator) for v, item in zip(value, items, strict=False)]
    if type(value) is int and schema.get("type") == "number" and abs(value) < 2**53:
        return float(value)
    if type(value) is float and schema.get("type") == "integer":
        return int(value)
    return value
