"""Values as checks see them: plain data whose numbers are exact."""

import dataclasses
import json
import math
from collections import deque
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from datetime import date, time
from decimal import Decimal, InvalidOperation
from enum import Enum
from typing import Any

import pydantic

from moot.files.json import storable
from moot.files.yaml import MAX_DEPTH, YamlError, parse_yaml
from moot.rules.reprs import parse_repr

MAX_DIGITS = 4_000
"""A longer whole number is read as a Decimal, because 1e999999999 would fill memory as an int."""
_TOO_LONG = 10**MAX_DIGITS
_TOO_DEEP = f"nests deeper than the limit of {MAX_DEPTH} levels"


class Secret(str):
    """A secret's real value. Checks read it as a string, and logs must leave it out."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "Secret('**********')"


@dataclasses.dataclass(frozen=True)
class Unknown:
    """A value that cannot be known. A check whose answer depends on it fails with the cause."""

    cause: str
    missing: bool = False
    """Nobody gave it, as with a time or a context that a trace lacks."""


UNHEARD = Unknown("the user's words and the agent's replies are not heard here", missing=True)


def data_of(value: Any, depth: int = 0) -> Any:
    """A deep copy as plain data, in which a Secret, an Unknown or a long Decimal may remain.

    Raises ValueError for NaN, infinity, deep nesting, a cycle, or two keys that read alike.
    """
    if depth > MAX_DEPTH and not isinstance(value, str):
        raise ValueError(_TOO_DEEP)
    match value:
        case None | bool() | Unknown():
            return value
        case Enum():
            return data_of(value.value, depth)
        case Secret():
            return Secret(storable(value))
        case str():
            return storable(str.__str__(value))
        case int():
            return int(value) if abs(value) < _TOO_LONG else Decimal(value)
        case float() if math.isfinite(value):
            return float(value)
        case Decimal() if value.is_finite():
            return _whole(value) if value == value.to_integral_value() else narrowed(value)
        case float() | Decimal():
            raise ValueError(f"holds {value}, which is not a finite number")
        case bytes() | bytearray():
            return value.decode(errors="backslashreplace")
        case date() | time():
            return value.isoformat()
        case pydantic.SecretStr() | pydantic.SecretBytes() | pydantic.Secret():
            revealed = data_of(value.get_secret_value(), depth + 1)
            return Secret(revealed if isinstance(revealed, str) else write_exact(revealed))
        case pydantic.RootModel():
            return data_of(value.root, depth + 1)
        case list() | tuple() | deque():
            return [data_of(item, depth + 1) for item in value]
        case Set():
            return sorted((data_of(item, depth + 1) for item in value), key=_set_order)
    entries = _entries(value)
    return storable(str(value)) if entries is None else _map_of(entries, depth + 1)


def narrowed(number: Decimal) -> float | Decimal:
    """The float that prints as this number, if there is one."""
    near = float(number)
    return near if Decimal(repr(near)) == number else number


def write_exact(data: Any) -> str:
    """JSON for what `data_of` gives. A Secret is written as it is; an Unknown is a TypeError."""
    try:
        return storable(json.dumps(data, ensure_ascii=False, allow_nan=False))
    except (TypeError, ValueError):  # as for a long number
        return _written_by_parts(data)


def _written_by_parts(data: Any) -> str:
    match data:
        case dict():
            pairs = (f"{write_exact(str(k))}: {_written_by_parts(v)}" for k, v in data.items())
            return "{" + ", ".join(pairs) + "}"
        case list() | tuple():
            return "[" + ", ".join(map(_written_by_parts, data)) + "]"
        case str():
            return json.dumps(storable(data), ensure_ascii=False)
        case int() | Decimal() if not isinstance(data, bool) and Decimal(data).is_finite():
            return str(Decimal(data))  # str() refuses a very long int
    return json.dumps(data, allow_nan=False)


def read_exact(text: str, wrapping: int = 0) -> Any:
    """Parse JSON without rounding a number. Raises ValueError for anything that is not JSON.
    `wrapping` is how many of its levels are moot's own, which do not count towards the limit."""
    try:
        parsed = _EXACT.decode(text)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except InvalidOperation:
        raise ValueError("holds a number whose exponent is too large") from None
    return data_of(parsed, -wrapping)


_EXACT = json.JSONDecoder(
    parse_int=lambda digits: _whole(Decimal(digits)),
    parse_float=lambda digits: narrowed(Decimal(digits)),
)


def parse_output(text: str) -> Any:
    """A tool's output as data, if it is JSON, a Python repr, or a YAML list or map; else None.

    A part of a repr that does not show its value, such as a masked secret, is an Unknown.
    """
    with suppress(ValueError):
        return read_exact(text)
    with suppress(ValueError):
        return data_of(parse_repr(text, lambda part: Unknown(f"the result shows only {part}")))
    with suppress(YamlError):
        if isinstance(value := parse_yaml(text).value, dict | list):
            return value
    return None


def _whole(number: Decimal) -> int | Decimal:
    return int(number) if number.adjusted() < MAX_DIGITS else number


def _set_order(item: Any) -> tuple[int, Any]:
    """A set has no order, and the same set must always give the same list."""
    if isinstance(item, int | float | Decimal):
        return 0, item
    return 1, str(item)


def _entries(value: Any) -> Iterable[tuple[Any, Any]] | None:
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, pydantic.BaseModel):
        # model_dump() would apply serializers and exclusions, and so hide what a tool receives.
        model = type(value)
        aliases = {name: field.alias for name, field in model.model_fields.items()}
        computed = [
            (f.alias or n, getattr(value, n)) for n, f in model.model_computed_fields.items()
        ]
        fields = pydantic.BaseModel.__iter__(value)
        return [(aliases.get(name) or name, item) for name, item in fields] + computed
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    return None


def _map_of(entries: Iterable[tuple[Any, Any]], depth: int) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for key, item in entries:
        name = data_of(key, depth)
        name = name if isinstance(name, str) else write_exact(name)
        if name in data:
            raise ValueError(f"holds the key {name!r} twice")
        data[name] = data_of(item, depth)
    return data
