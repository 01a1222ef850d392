"""CEL's types as Python values, and the error for an expression that has no answer."""

import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

from moot.rules.values import Unknown


class CelError(Exception):
    """An expression that does not compile, or that has no answer for this data."""


class NotGiven(CelError):
    """It needs a time or a context that nobody gave."""


class UInt(int):
    """CEL's `uint`, which compares with other numbers and does not add to them."""


@dataclass(frozen=True)
class Native:
    """A timestamp, a duration or a type, held as its text, which keeps the nanoseconds."""

    kind: str
    text: str


@dataclass(frozen=True)
class Maybe:
    """CEL's optional value."""

    present: bool = False
    value: Any = None


NOTHING = Maybe()
NUMBERS = ("int", "uint", "double")
TYPE_NAMES = {"timestamp": "google.protobuf.Timestamp", "duration": "google.protobuf.Duration"}
_KINDS: dict[type, str] = {
    str: "string",
    bool: "bool",
    UInt: "uint",
    int: "int",
    **dict.fromkeys([float, Decimal, Fraction], "double"),
    type(None): "null_type",
    list: "list",
    dict: "map",
    bytes: "bytes",
    Maybe: "optional_type",
}
TYPES = {name: Native("type", name) for name in (*_KINDS.values(), *TYPE_NAMES.values(), "type")}


def known(value: Any) -> Any:
    if type(value) is Unknown:
        raise (NotGiven if value.missing else CelError)(value.cause)
    return value


def kind_of(value: Any) -> str:
    """The name of a value's CEL type. Raises CelError for an Unknown, and for what is not data."""
    if kind := _KINDS.get(type(value)):
        return kind
    if isinstance(known(value), Native):
        return str(value.kind)
    for base, kind in _KINDS.items():
        if isinstance(value, base):
            return kind
    raise CelError(f"it reads a {type(value).__name__}, which is not plain data")


def misfit(function: str, *values: Any) -> CelError:
    kinds = ", ".join(map(kind_of, values))
    return CelError(with_operator(f"the types do not fit {function}({kinds})"))


def with_operator(message: str) -> str:
    """CEL writes an operator as a function, such as `_<=_(string, int64)`."""
    return re.sub(r"fit _([-+*/%<>=!]+)_\(([^,()]+), ([^,()]+)\)", r"fit: \2 \1 \3", message)
