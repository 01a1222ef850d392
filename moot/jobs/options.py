"""What the options of every kind of run share."""

from typing import Any

from moot.errors import InputError


def at_least(options: object, **bounds: float) -> None:
    """Raises InputError for a named option that is set below its bound."""
    for name, bound in bounds.items():
        if (value := getattr(options, name)) is not None and not value >= bound:
            raise InputError(f"--{name.replace('_', '-')} must be {bound} or more, not {value}.")


def several(value: object) -> list[Any]:
    """An option that takes one value or a list of them, as a list."""
    return list(value) if isinstance(value, list | tuple | range) else [value]
