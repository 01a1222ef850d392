"""What a proxy is told, apart from its server and its inspector."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from moot.errors import InputError
from moot.files.document import Document
from moot.guard.conversation import read_context


@dataclass(frozen=True)
class ProxyOptions:
    conversation: str | None = None
    context: dict[str, Any] | None = None
    approver: str | None = None
    """The name under which the client's answers are recorded."""
    enforcing: bool = True
    """False where the inspector stops nothing: in shadow, or with no rules."""
    timeout: float = 30
    """Seconds for the server to start, or to list its tools."""
    ask_timeout: float = 300


def read_context_file(name: str) -> dict[str, Any] | None:
    given = Document.read(Path(name).expanduser()).parsed.value
    if not isinstance(given, dict):
        raise InputError(f'{name}: a context must be a map, such as {{"customer": "c1"}}.')
    return read_context(given)
