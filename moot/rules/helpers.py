"""The functions that checks get on top of CEL's own."""

import math
from typing import Any


def total(numbers: list[Any]) -> int | float:
    """`sum`: an int if every item is one, otherwise a double."""
    if any(type(number) not in (int, float) for number in numbers):
        raise ValueError("sum() takes a list of numbers")
    if all(type(number) is int for number in numbers):
        return int(sum(numbers))
    return math.fsum(numbers)


def latest(items: list[Any]) -> list[Any]:
    """A list of the last item, or an empty list, so that `.exists()` works on both."""
    return items[-1:]
