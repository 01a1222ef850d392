"""Which of a project's traces to read. This does not import the SDK."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from uuid import UUID

from moot.errors import InputError
from moot.records.times import length_of

When = str | date | timedelta
"""A date, a time, or how long ago."""

MAX_FILTER_LENGTH = 10_000


@dataclass(frozen=True)
class Selection:
    """It is false if it leaves nothing out."""

    since: datetime | None = None
    until: datetime | None = None
    filter: str | None = None

    def __bool__(self) -> bool:
        return bool(self.since or self.until or self.filter)


EVERYTHING = Selection()


@dataclass(frozen=True)
class Root:
    """Where a trace is, for feedback to be written on it."""

    id: UUID
    project: UUID
    start: datetime


def select(since: When | None, until: When | None, filter: str | None) -> Selection:
    """Raises InputError."""
    now = datetime.now(UTC)
    start = None if since is None else _moment("--since", since, now, time.min)
    end = None if until is None else _moment("--until", until, now, time.max)
    if start and start >= min(end or now, now):
        limit = "--until" if end and end < now else "now"
        raise InputError(f"--since ({start:%Y-%m-%d %H:%M %Z}) must be earlier than {limit}.")
    if filter is not None:
        if not isinstance(filter, str) or not filter.strip():
            raise InputError("""--filter needs a LangSmith filter, such as 'has(tags, "prod")'.""")
        if len(filter) > MAX_FILTER_LENGTH:
            raise InputError(f"--filter can have at most {MAX_FILTER_LENGTH:,} characters.")
        if any("\ud800" <= letter <= "\udfff" for letter in filter):
            raise InputError("--filter is not valid UTF-8.")
    return Selection(start, end, filter)


def _moment(flag: str, given: When, now: datetime, in_the_day: time) -> datetime:
    """A date stands for the whole day, and a time is in UTC unless it says otherwise."""
    with suppress(ValueError, OverflowError):
        match _read(given.strip()) if isinstance(given, str) else given:
            case timedelta() as length:
                return now - length
            case datetime() as moment:
                return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
            case date() as day:
                return datetime.combine(day, in_the_day, UTC)
    raise InputError(
        f"{flag} {given!r:.40} is not a date, a time or a length. "
        "Write 2031-03-31, 2031-03-31T09:00:00Z, or how long ago: 30m, 12h, 7d or 2w."
    )


def _read(text: str) -> date | timedelta:
    if (length := length_of(text)) is not None:
        return length
    with suppress(ValueError):
        return date.fromisoformat(text)
    return datetime.fromisoformat(text)
