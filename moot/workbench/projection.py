"""All that one check can read of a history, as a number.

Two histories with the same number give the check the same answer, now and after any further
calls, which is what lets a search merge them.
"""

import json
from collections.abc import Hashable
from typing import Any, Generic, TypeVar

from moot.rules.check import Check
from moot.rules.history import Past, belongs
from moot.rules.rule import Rule

H = TypeVar("H", bound=Hashable)
Row = tuple[str, str]


class Numbering(Generic[H]):
    """Gives each distinct value a small number, which is cheaper to compare and to keep."""

    def __init__(self) -> None:
        self.values: list[H] = []
        self._numbers: dict[H, int] = {}

    def __call__(self, value: H) -> int:
        if value not in self._numbers:
            self._numbers[value] = len(self.values)
            self.values.append(value)
        return self._numbers[value]


class Projection:
    def __init__(self, check: Check | Rule) -> None:
        self.check = check
        self._numbering = Numbering[tuple[Row, ...]]()
        self.empty = self._numbering(())

    def rows(self, past: Past) -> tuple[Row, ...]:
        """What the check can read of one call, in each list that shows it."""
        rows = []
        for variable in self.check.lists:
            if belongs(past, variable) and self.check.sees(variable, past.tool):
                call = {name: getattr(past, name) for name in self.check.lists[variable]}
                uses = [u for u in self.check.reads.uses if u.variable == variable]
                read = [follow(call, use.path) for use in uses if use.admits(past.tool)]
                rows.append((variable, json.dumps([past.tool, read], default=repr)))
        return tuple(rows)

    def extend(self, number: int, rows: tuple[Row, ...]) -> int:
        reads, joined = self.check.reads, (*self._numbering.values[number], *rows)
        if not reads.ordered:
            joined = tuple(sorted(joined if reads.counts else set(joined)))
        return self._numbering(joined)

    def of(self, variable: str, value: Any) -> str:
        """What the check can read of one of its other variables."""
        return json.dumps(
            [follow(value, path) for path in sorted(self.check.reads.paths(variable))], default=repr
        )


def follow(value: Any, path: tuple[str, ...]) -> list[Any]:
    """The value at a path, or where and how the path breaks off: `has()` can tell those apart."""
    for depth, name in enumerate(path):
        if not isinstance(value, dict) or name not in value:
            return [depth, type(value).__name__]
        value = value[name]
    return [value]
