"""Attempts at moot's own episodes that never finished, as after a kill."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from moot.traces.spans.span import list_of


@dataclass
class Attempts:
    """An attempt that a later one resumed is left out. Any other must be reported."""

    _unfinished: list[tuple[dict[str, Any], Any]] = field(default_factory=list)
    _resumed: set[str] = field(default_factory=set)

    def note(self, labels: dict[str, Any]) -> None:
        """Give it the metadata of each root run."""
        key = labels.get("episode_key")
        self._resumed |= {f"{key} {started}" for started in list_of(labels.get("earlier_attempts"))}

    def holds_back(self, labels: dict[str, Any], kept: object) -> bool:
        """Whether this root run is unfinished. If so, `never_resumed` may give `kept` back."""
        if unfinished := labels.get("status") in ("running", "interrupted"):
            self._unfinished.append((labels, kept))
        return unfinished

    def was_resumed(self, labels: dict[str, Any]) -> bool:
        return f"{labels.get('episode_key')} {labels.get('started')}" in self._resumed

    def never_resumed(self) -> Iterator[Any]:
        return (kept for labels, kept in self._unfinished if not self.was_resumed(labels))
