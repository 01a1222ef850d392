"""Timestamps and durations, worked out in whole nanoseconds and written as the library writes them.

A result that is out of range is left to the library, so that the error is the library's too.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from moot.rules.arithmetic import exact, is_finite
from moot.rules.kinds import NUMBERS, CelError, Native, kind_of, misfit
from moot.rules.quoting import quoted
from moot.rules.values import Secret

KINDS = ("timestamp", "duration")

_SECOND = 10**9
_UNITS = {"days": 86_400 * _SECOND, "hours": 3_600 * _SECOND, "minutes": 60 * _SECOND}
_EPOCH = datetime(1970, 1, 1)
_TIMESTAMPS = range(-62_135_596_800 * _SECOND, 253_402_300_800 * _SECOND)  # years 1 to 9999
_LONGEST = 315_576_000_000 * _SECOND  # 10,000 years
# The library holds durations up to _LONGEST, but works one out only if it fits 64 bits.
_CALCULATED = range(-(2**63) + _SECOND, 2**63 - _SECOND)
_ISO = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d)"
    r"(?:[T ](?P<clock>\d\d:\d\d)(?:(?P<seconds>:\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?:Z|UTC|GMT|(?P<sign>[-+])(?P<hours>[01]\d|2[0-3])(?::?(?P<minutes>[0-5]\d))?)?)?",
    re.ASCII | re.IGNORECASE,
)


def timestamp_of(moment: datetime) -> Native:
    """A moment as a CEL timestamp. One without a time zone is taken as UTC."""
    if moment.utcoffset() is not None:
        moment = moment.astimezone(UTC)
    return _timestamp((moment.replace(tzinfo=None) - _EPOCH) // timedelta(microseconds=1) * 1000)


def in_words(value: Native) -> str:
    """A duration as "85 days" or "3 h 20 min", and anything else as its text.

    No part is dropped, since a duration that is just over a limit must not read as the limit.
    """
    if isinstance(value.text, Secret):
        return "a secret"
    if value.kind != "duration":
        return value.text
    length = nanoseconds(value)
    days, rest = divmod(abs(length), _UNITS["days"])
    hours, rest = divmod(rest, _UNITS["hours"])
    minutes, rest = divmod(rest, _UNITS["minutes"])
    seconds = f"{rest // _SECOND}.{rest % _SECOND:09}".rstrip("0").rstrip(".")
    parts = [(days, "day" if days == 1 else "days"), (hours, "h"), (minutes, "min"), (seconds, "s")]
    words = " ".join(f"{count} {unit}" for count, unit in parts if count not in (0, "0"))
    return f"{'-' if length < 0 else ''}{words or '0 s'}"


def nanoseconds(value: Native) -> int:
    """A duration's length, or a timestamp's distance from 1970."""
    whole, _, fraction = value.text[:-1].partition(".")
    if value.kind == "duration":
        return int(whole + fraction.ljust(9, "0"))
    return _since_epoch(whole) + int(fraction.ljust(9, "0"))


def date(value: Any) -> Native:
    """A timestamp from ISO 8601 text. A bare date is midnight, and no offset means UTC."""
    kind = kind_of(value)
    if isinstance(value, Native) and kind == "timestamp":
        return value
    if kind == "string" and (found := _ISO.fullmatch(value.strip())):
        with suppress(ValueError):
            return _derived(_read(found), value)
    raise CelError(
        f"date() takes a date such as 2026-10-01 or 2026-10-01T09:30:00Z, and got {quoted(value)}"
    )


def duration_in(unit: str, count: Any) -> Native:
    """So many days, hours or minutes, to the nearest nanosecond."""
    if kind_of(count) not in NUMBERS:
        raise misfit(unit, count)
    if is_finite(count):
        length = round((count if isinstance(count, int) else exact(count)) * _UNITS[unit])
        if abs(length) <= _LONGEST:
            return _duration(length)
    raise CelError(f"{unit}() passes the limit of 10,000 years")


def shift(apply: Callable[[int, int], int], a: Native, b: Native) -> Any:
    """The sum or the difference of two values, or NotImplemented."""
    first, second = nanoseconds(a), nanoseconds(b)
    for value, length in ((a, first), (b, second)):
        if value.kind == "duration" and length not in _CALCULATED:
            return NotImplemented
    result = apply(first, second)
    # Timestamps cancel out in a difference. What is left says what the result is.
    match apply(a.kind == "timestamp", b.kind == "timestamp"):
        case 0 if result in _CALCULATED:
            return _derived(_duration(result), a.text, b.text)
        case 1 if result in _TIMESTAMPS:
            return _derived(_timestamp(result), a.text, b.text)
    return NotImplemented


def _derived(result: Native, *sources: str) -> Native:
    """A time that was made from a secret holds its text as one."""
    return Native(result.kind, Secret(result.text)) if Secret in map(type, sources) else result


def _read(found: re.Match[str]) -> Native:
    local = f"{found['day']}T{found['clock'] or '00:00'}{found['seconds'] or ':00'}"
    moment = _since_epoch(local) + int((found["fraction"] or "")[:9].ljust(9, "0"))
    if found["sign"]:
        offset = (int(found["hours"]) * 60 + int(found["minutes"] or 0)) * _UNITS["minutes"]
        moment += offset if found["sign"] == "-" else -offset
    if moment not in _TIMESTAMPS:
        raise ValueError
    return _timestamp(moment)


@lru_cache(maxsize=1024)
def _since_epoch(text: str) -> int:
    span = datetime.fromisoformat(text) - _EPOCH
    return (span.days * 86_400 + span.seconds) * _SECOND


@lru_cache(maxsize=1024)
def _timestamp(moment: int) -> Native:
    seconds, rest = divmod(moment, _SECOND)
    return Native("timestamp", f"{(_EPOCH + timedelta(0, seconds)).isoformat()}{_fraction(rest)}Z")


@lru_cache(maxsize=1024)
def _duration(length: int) -> Native:
    seconds, rest = divmod(abs(length), _SECOND)
    return Native("duration", f"{'-' if length < 0 else ''}{seconds}{_fraction(rest)}s")


def _fraction(nanos: int) -> str:
    """None, three, six or nine digits."""
    return f".{nanos:09}".removesuffix("000").removesuffix("000") if nanos else ""
