"""What leaves for LangSmith, with no credential in it."""

from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar, cast

from moot.files.json import storable
from moot.secrets import redact

T = TypeVar("T")


def clean(value: T) -> T:
    """Plain data with every text redacted, keys too."""
    # Redacting costs by the call, and nearly everything is clean already.
    whole = "\n".join(set(_texts(value)))
    if _safe(whole) == whole:
        return value
    safe = cache(_safe)

    def copy(item: Any) -> Any:
        if isinstance(item, dict):
            return {copy(key): copy(inner) for key, inner in item.items()}
        if isinstance(item, list | tuple):
            return [copy(inner) for inner in item]
        return safe(item) if isinstance(item, str) else item

    return cast(T, copy(value))


def _safe(text: str) -> str:
    return redact(storable(text))


def _texts(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            waiting += [*item, *item.values()]
        elif isinstance(item, list | tuple):
            waiting += item
