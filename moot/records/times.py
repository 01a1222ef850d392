"""A time as people write it in a file."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AwareDatetime, BeforeValidator


def _as_time(value: Any) -> Any:
    time = datetime.fromisoformat(value) if isinstance(value, str) else value
    return time.replace(tzinfo=UTC) if isinstance(time, datetime) and not time.tzinfo else time


Time = Annotated[AwareDatetime, BeforeValidator(_as_time)]
"""A date or a time, in UTC unless it says otherwise."""
