"""CEL expressions, whose numbers are exact and whose loops take linear time."""

import re
from collections.abc import Mapping
from typing import Any

from moot.rules import library
from moot.rules.evaluate import evaluator
from moot.rules.kinds import CelError, kind_of
from moot.rules.syntax import Node
from moot.rules.typecheck import parse
from moot.rules.values import Secret

__all__ = ["CelError", "Expression", "matches", "readable"]

# The library cuts a string at its first NUL and refuses lone surrogates.
_UNREADABLE = re.compile("[\0\ud800-\udfff]")


class Expression:
    """A compiled expression, which must come out true or false unless `boolean` is off."""

    def __init__(self, source: str, variables: tuple[str, ...], *, boolean: bool = True) -> None:
        self.source = source
        self.tree, kind = parse(source, variables)
        if boolean and kind not in ("bool", "dyn"):
            raise CelError(f"it gives {kind}, and must give true or false.")
        self._evaluate = evaluator(self.tree)

    def value(self, data: Mapping[str, Any]) -> Any:
        """Evaluate on data that has been through `readable`. Raises CelError."""
        return self._evaluate(data)

    def holds(self, data: Mapping[str, Any]) -> bool:
        result = self.value(data)
        if not isinstance(result, bool):
            raise CelError(f"it gave {kind_of(result)} instead of true or false")
        return result


def readable(value: Any) -> Any:
    """A copy of plain data, with text in the form that the library reads whole."""
    if isinstance(value, str) and (not value.isascii() or "\0" in value):
        text = _UNREADABLE.sub("\ufffd", value)
        return Secret(text) if isinstance(value, Secret) else text
    if isinstance(value, dict):
        return {readable(key): readable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [readable(item) for item in value]
    return value


def matches(text: str, pattern: str) -> bool:
    """Search with CEL's own regular expressions. Raises CelError for a bad pattern."""
    return bool(library.apply(Node("method", "matches"), [readable(text), readable(pattern)]))
