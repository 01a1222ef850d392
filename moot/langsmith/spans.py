"""A run of LangSmith's before it has a place in a trace, and the ids of runs."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any
from uuid import UUID

from moot.files.json import digest

Fields = dict[str, Any]

TICK = timedelta(microseconds=1)

ASIDE = {"ls_agent_type": "middleware", "ls_message_view_exclude": True}
"""LangSmith leaves such runs out when it shows a thread as the agent's conversation."""


@dataclass
class Span:
    name: str
    inputs: Fields
    outputs: Fields | None
    run_type: str = "chain"
    error: str | None = None
    start: datetime | None = None
    end: datetime | None = None
    tags: list[str] = field(default_factory=list)
    metadata: Fields = field(default_factory=dict)
    children: list["Span"] = field(default_factory=list)
    running: bool = False


def derived(parent: UUID, *parts: object) -> UUID:
    """For a trace or a score. Saved runs are found again by it, so it must never change."""
    return _with_time_of(parent, int(digest([str(parent), *parts]), 16))


def child_of(parent: UUID, name: str, nth: int) -> UUID:
    """Quicker than `derived`, for the many runs inside a trace."""
    hashed = sha256(parent.bytes + f"{nth} {name}".encode(errors="replace")).digest()
    return _with_time_of(parent, int.from_bytes(hashed[:10]))


def _with_time_of(parent: UUID, bits: int) -> UUID:
    """A UUID of version 7, which LangSmith prefers."""
    rest = bits & (2**80 - 1) & ~(0xF << 76 | 0x3 << 62)
    return UUID(int=parent.int >> 80 << 80 | 0x7 << 76 | 0x2 << 62 | rest)
