"""Python's reprs read back as values, without running anything.

`ast` cannot do it: `<Size.BIG: 2>` and pydantic's `a=1 b=2` are not Python.
"""

import ast
import datetime
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from moot.files.yaml import MAX_DEPTH, MAX_VALUES

_ESCAPE = r"""\\[\\'"nrtx]"""
_TEXT = re.compile(
    "|".join(
        rf"{prefix}{quote}(?:[^{quote}\\\n]|{escape})*+{quote}"
        for prefix, escape in (("b", _ESCAPE), ("", rf"{_ESCAPE}|\\[uU]"))
        for quote in "'\""
    )
)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*+)(\.[0-9]++)?(e[-+]?[0-9]++)?")
_WORD = re.compile(r"(?:True|False|None)\b")
_FIELD = re.compile(r"([^\W\d]\w*+)=")
_CALL = re.compile(r"([^\W\d][\w.<>]*+)(?:\[[\w., \[\]]*+)?\(")
_ENUM = re.compile(r"<\w++\.[\w|]++: ")
_OPAQUE = re.compile(r"<[^<>]*+>|-?inf\b|nan\b|\.\.\.")
_UTC = re.compile(r"datetime\.timezone\.utc\b|UTC(?=\))")
_SPACE = re.compile(r"\s*+")
_BUILDERS: dict[str, Callable[..., Any]] = {
    "Decimal": Decimal,
    "date": datetime.date,
    "time": datetime.time,
    "datetime": datetime.datetime,
    "timedelta": datetime.timedelta,
    "timezone": datetime.timezone,
    "ZoneInfo": ZoneInfo,
    "TzInfo": lambda at: at if at is datetime.UTC else datetime.timezone(datetime.timedelta(0, at)),
    **dict.fromkeys(["set", "frozenset"], lambda items=(): list(items)),
    "defaultdict": lambda _factory, items: items,
}


def parse_repr(text: str, opaque: Callable[[str], Any]) -> Any:
    """A list or a map. Raises ValueError. `opaque` stands in for a part that hides its value."""
    reader = _Reader(text, opaque)
    fields = {}
    try:
        while field := reader.take(_FIELD):  # str() of a pydantic model
            fields[field[1]] = reader.value(1)
        value = fields or reader.value(0)
    except (SyntaxError, TypeError) as error:  # a bad escape, or a key that cannot be one
        raise ValueError(str(error)) from None
    if text[reader.at :].strip() or not isinstance(value, dict | list | tuple):
        raise ValueError("is not the repr of a list or a map")
    return value


class _Reader:
    def __init__(self, text: str, opaque: Callable[[str], Any]) -> None:
        self.text = text
        self.opaque = opaque
        self.at = self.values = 0
        self.take(_SPACE)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self._move(found.end())
        return found

    def skip(self, mark: str) -> bool:
        if found := self.text.startswith(mark, self.at):
            self._move(self.at + len(mark))
        return found

    def expect(self, mark: str) -> None:
        if not self.skip(mark):
            raise ValueError(f"lacks '{mark}'")

    def value(self, depth: int) -> Any:
        self.values += 1
        if depth > MAX_DEPTH or self.values > MAX_VALUES:
            raise ValueError("is too large")
        if found := self.take(_TEXT) or self.take(_WORD):
            return ast.literal_eval(found[0])
        if found := self.take(_NUMBER):
            return float(found[0]) if found[1] or found[2] else int(found[0])
        if self.skip("["):
            return self._items("]", depth)[0]
        if self.skip("{"):
            items, entries = self._items("}", depth)
            return items or entries
        if self.skip("("):
            start = self.at
            items, fields = self._items(")", depth)
            if fields or (len(items) == 1 and ",)" not in self.text[start : self.at]):
                raise ValueError("is a remark in brackets")
            return tuple(items)
        if self.take(_ENUM):
            member = self.value(depth + 1)
            self.expect(">")
            return member
        if found := self.take(_CALL):
            return self._built(found[1].rpartition(".")[2], *self._items(")", depth))
        if self.take(_UTC):
            return datetime.UTC
        if found := self.take(_OPAQUE):
            return self.opaque(found[0][:80])
        raise ValueError("is not a repr")

    def _items(self, end: str, depth: int) -> tuple[list[Any], dict[Any, Any]]:
        """The bare items and the named ones, up to a closing bracket."""
        items, entries = [], {}
        while not self.skip(end):
            if end == ")" and (field := self.take(_FIELD)):
                entries[field[1]] = self.value(depth + 1)
            else:
                item = self.value(depth + 1)
                if end == "}" and self.skip(":"):
                    entries[item] = self.value(depth + 1)
                else:
                    items.append(item)
            if not self.skip(","):
                self.expect(end)
                break
        if end == "}" and items and entries:
            raise ValueError("is neither a set nor a map")
        return items, entries

    def _built(self, name: str, items: list[Any], fields: dict[str, Any]) -> Any:
        if name in _BUILDERS:
            try:
                return _BUILDERS[name](*items, **fields)
            except (ArithmeticError, LookupError, OSError, TypeError, ValueError):
                return self.opaque(f"{name}(...)")
        if fields and not items:
            return fields
        if len(items) == 1 and not fields and not name.startswith("Secret"):
            return items[0]  # a wrapper, such as UUID('...') or OrderedDict({...})
        return self.opaque(f"{name}(...)")

    def _move(self, to: int) -> None:
        space = _SPACE.match(self.text, to)
        self.at = space.end() if space else to
