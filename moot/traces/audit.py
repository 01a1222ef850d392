"""An audit log's lines, gathered into conversations. They may be spread over many files."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from moot.errors import Problem
from moot.records.events import Event, trajectory_of
from moot.rules.history import text_of
from moot.rules.values import Unknown
from moot.traces.event_json import Fields, event_from, with_leaves
from moot.traces.trace import Trace

FORMAT = 1
MASKED = "[masked]"

_UNKNOWN = Unknown("it reads a value that the audit log masks")
_MASKABLE = ("context", "text", "call", "result")


def is_audit_line(value: Any) -> bool:
    return isinstance(value, dict) and "moot_audit" in value


@dataclass(frozen=True)
class _Line:
    source: str
    conversation: str
    shown: Event
    """With each mask as text."""
    checked: Event
    """With each mask as a value that no check can read."""


class AuditLines:
    def __init__(self) -> None:
        self._records: dict[str, dict[int, _Line]] = defaultdict(dict)

    def add(self, fields: Fields, source: str) -> None:
        """Raises ValueError."""
        if fields["moot_audit"] != FORMAT:
            raise ValueError(f"is in audit format {fields['moot_audit']!r:.20}, from a newer moot")
        try:
            if fields["number"] is None:  # the store was out of reach, so nothing was reviewed
                return
            unknown = {k: with_leaves(fields[k], _as_unknown) for k in _MASKABLE if k in fields}
            events = event_from(fields), event_from(fields | unknown)
            line = _Line(source, str(fields["conversation"]), *events)
            lines, number = self._records[fields["record"]], int(fields["number"])
            # A number comes twice if the store failed after the first was logged.
            earlier = lines.get(number, line).shown.time
            if not (earlier and line.shown.time and line.shown.time < earlier):
                lines[number] = line
        except (AttributeError, KeyError, TypeError, ValueError):
            raise ValueError("is not a whole line of an audit log") from None

    def traces(self) -> Iterator[Trace | Problem]:
        for lines in filter(None, self._records.values()):
            first = lines[min(lines)]
            name = f"conversation {first.conversation}"
            if missing := next((n for n in range(1, len(lines) + 1) if n not in lines), None):
                fix = "Give every log that it was written to."
                yield Problem(f"{name} lacks its event {missing}. {fix}", first.source)
                continue
            ordered = [lines[number] for number in sorted(lines)]
            trajectory = trajectory_of((line.shown for line in ordered), text_of)
            yield Trace(first.source, trajectory, name, events=[line.checked for line in ordered])


def _as_unknown(leaf: Any) -> Any:
    return _UNKNOWN if leaf == MASKED else leaf
