"""Values spelled as a parameter's `style` and `explode` say."""

from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from moot.files.json import storable, to_json
from moot.tools.openapi.document import Node
from moot.tools.tool import for_sending

Escape = Callable[[str], str]

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}


def escaped(text: str) -> str:
    return quote(storable(text), safe="")


def text_of(value: Any) -> str:
    value = for_sending(value)
    return "" if value is None else storable(value if isinstance(value, str) else to_json(value))


def pairs(name: str, value: Any, how: Node, escape: Escape = escaped) -> list[tuple[str, str]]:
    """The names and values for a query, a cookie or a form."""
    style = str(how.get("style") or "form")
    if how.get("as_json"):
        return [(escape(name), escape(to_json(value)))]
    if style == "deepObject":
        return [(escape(key), escape(text_of(item))) for key, item in _deep(name, value)]
    if how.get("explode", style == "form") and isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else [(name, item) for item in value]
        spread = ((k, i) for k, v in items for i in (v if isinstance(v, list) else [v]))
        return [(escape(key), escape(text_of(item))) for key, item in spread if item is not None]
    return [(escape(name), _delimiter(style, escape).join(_words(value, False, escape)))]


def joined(name: str, value: Any, how: Node, escape: Escape = escaped) -> str:
    """The text for a path or a header."""
    style, explode = str(how.get("style")), how.get("explode") is True
    words = _words(to_json(value) if how.get("as_json") else value, explode, escape)
    if style == "label":
        return "." + ("." if explode else ",").join(words)
    if style != "matrix":
        return _delimiter(style, escape).join(words)
    if explode and isinstance(value, dict):
        return "".join(f";{word}" for word in words)
    values = words if explode else [",".join(words)]
    return "".join(f";{escape(name)}{'=' if word else ''}{word}" for word in values)


def _delimiter(style: str, escape: Escape) -> str:
    return escape(_DELIMITERS[style]) if style in _DELIMITERS else ","


def _words(value: Any, explode: bool, escape: Escape) -> list[str]:
    if isinstance(value, dict):
        if explode:
            return [f"{escape(key)}={escape(text_of(item))}" for key, item in value.items()]
        value = [word for pair in value.items() for word in pair]
    return [escape(text_of(item)) for item in (value if isinstance(value, list) else [value])]


def _deep(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _deep(f"{name}[{key}]", item)
    else:
        yield name, value
