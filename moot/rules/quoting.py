"""Values in the errors of functions that could not read them."""

from typing import Any

from moot.rules.kinds import kind_of
from moot.rules.values import Secret


def quoted(value: Any) -> str:
    """The start of the value, unless it is a secret."""
    if isinstance(value, Secret):
        return "a secret"
    if isinstance(value, str):
        return repr(value if len(value) <= 80 else f"{value[:80]}…")
    if type(value) is float or (type(value) is int and abs(value) < 10**80):
        return repr(value)
    return "null" if value is None else f"a value of type {kind_of(value)}"
