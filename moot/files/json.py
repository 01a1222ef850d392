"""JSON as plain data: finite numbers, bounded nesting, and text that can be stored."""

import hashlib
import json
import math
import re
from decimal import Decimal
from functools import partial
from typing import Any

from moot.files.yaml import MAX_DEPTH

_SURROGATE = re.compile("[\ud800-\udfff]")


def storable(text: str) -> str:
    """Replace lone surrogates, which JSON escapes can spell and UTF-8 cannot."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def plain(value: Any, depth: int = 0) -> Any:
    """A storable copy of parsed JSON. Raises ValueError for NaN, infinity or deep nesting."""
    if isinstance(value, str):
        return storable(value)
    if depth > MAX_DEPTH:
        raise ValueError(f"nests deeper than the limit of {MAX_DEPTH} levels")
    if isinstance(value, dict):
        return {storable(str(key)): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"holds {value}, which is not a finite number")
    return value


def parse_json(text: str) -> Any:
    """Raises ValueError for anything that is not plain JSON."""
    try:
        value = _DECODER.decode(text)
        return plain(value) if _may_hold_surrogates(text) or _is_deep(value) else value
    except RecursionError:
        raise ValueError(f"nests deeper than the limit of {MAX_DEPTH} levels") from None


def _finite(written: str) -> float:
    if not math.isfinite(number := float(written)):
        raise ValueError(f"holds {number}, which is not a finite number")
    return number


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


def _may_hold_surrogates(text: str) -> bool:
    return "\\ud" in text or "\\uD" in text or bool(not text.isascii() and _SURROGATE.search(text))


def _is_deep(value: Any) -> bool:
    """Whether it comes near the limit. This is far quicker than the copy that `plain` makes."""
    level = [value] if type(value) in (dict, list) else []
    for _ in range(MAX_DEPTH):
        if not level:
            return False
        level = [
            item
            for parent in level
            for item in (parent.values() if type(parent) is dict else parent)
            if type(item) is dict or type(item) is list
        ]
    return True


def to_json(value: Any, *, ascii: bool = False) -> str:
    """A Decimal is written as a number, with all its digits."""
    try:
        return json.dumps(value, ensure_ascii=ascii)
    except TypeError:
        write = partial(to_json, ascii=ascii)
        match value:
            case Decimal():
                return str(value) if value.is_finite() else to_json(str(value))
            case dict():
                pairs = (f"{write(str(key))}: {write(item)}" for key, item in value.items())
                return f"{{{', '.join(pairs)}}}"
            case list() | tuple():
                return f"[{', '.join(map(write, value))}]"
        raise


def digest(value: Any) -> str:
    """A hash of plain data that ignores the order of keys."""
    text = json.dumps(value, sort_keys=True, default=to_json)
    return hashlib.sha256(text.encode()).hexdigest()[:24]
