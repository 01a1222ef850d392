"""When a message or a record says that it happened."""

from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

KEYS = ("timestamp", "time", "created_at", "created")

_SECONDS = 10**9, 10**10
"""From 2001 to 2286. A number outside them, at every scale, is a duration or a counter."""


def time_in(fields: Mapping[str, Any]) -> datetime | None:
    """None if it has no time that can be read."""
    for key in KEYS:
        if key in fields and (time := as_time(fields[key])):
            return time
    return None


def as_time(value: Any) -> datetime | None:
    """ISO 8601, in UTC unless it says otherwise, or Unix time in s, ms, µs or ns."""
    if isinstance(value, str):
        try:
            value = (
                int(value) if value.isdigit() and len(value) > 8 else datetime.fromisoformat(value)
            )
        except ValueError:
            return None
    if isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=UTC)
    if isinstance(value, int | float | Decimal):
        for scale in (1, 10**3, 10**6, 10**9):
            if _SECONDS[0] * scale <= value < _SECONDS[1] * scale:
                return datetime.fromtimestamp(float(value) / scale, UTC)
    return None
