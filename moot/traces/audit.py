"""An audit log's lines, gathered into conversations. They may be spread over many files."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any

from moot.errors import Problem
from moot.records.events import Event, trajectory_of
from moot.records.trajectory import Finding, Review
from moot.rules.history import text_of
from moot.rules.values import Unknown
from moot.traces.event_json import Fields, event_from, with_leaves
from moot.traces.trace import Log, Moment, Trace

FORMAT = 1
MASKED = "[masked]"
START = '{"moot_audit": '
"""Of every line, as a guard writes it."""

_UNKNOWN = Unknown("it reads a value that the audit log masks")
_EARLIEST = datetime.min.replace(tzinfo=UTC)
_LONGEST_WAIT = timedelta(seconds=30)
_MASKABLE = ("context", "text", "call", "result")
_TYPES = {"text": str, "key": str, "sent": bool, "ok": bool}


def is_audit_line(value: Any) -> bool:
    return isinstance(value, dict) and "moot_audit" in value


@dataclass(frozen=True)
class _Line:
    source: str
    name: str
    number: int
    moment: Moment
    shadow: bool
    shown: Event
    """With each mask as text."""
    checked: Event
    """With each mask as a value that no check can read."""


class AuditLines:
    def __init__(self) -> None:
        self._records: dict[str, list[_Line]] = defaultdict(list)
        self._voids: Counter[tuple[str, int, datetime | None]] = Counter()
        self._places = count()
        self._latest: dict[str, datetime] = {}

    def add(self, fields: Fields, source: str) -> None:
        """Raises ValueError."""
        if fields["moot_audit"] != FORMAT:
            raise ValueError(f"is in audit format {fields['moot_audit']!r:.20}, from a newer moot")
        try:
            if fields["number"] is None:  # the store was out of reach, so nothing was reviewed
                return
            record, number = fields["record"], int(fields["number"])
            if fields["event"] == "void":
                self._voids[record, number, datetime.fromisoformat(fields["time"])] += 1
                return
            if not all(isinstance(fields[k], kind) for k, kind in _TYPES.items() if k in fields):
                raise TypeError
            _refuse_bad_verdicts(fields)
            unknown = {k: with_leaves(fields[k], _as_unknown) for k in _MASKABLE if k in fields}
            events = event_from(fields), event_from(fields | unknown)
            name = f"conversation {fields['conversation']}" + ", in shadow" * fields["shadow"]
            moment, shadow = self._moment(events[0], source), bool(fields["shadow"])
            self._records[record].append(_Line(source, name, number, moment, shadow, *events))
        except (AttributeError, KeyError, TypeError, ValueError):
            raise ValueError("is not a whole line of an audit log") from None

    def traces(self) -> Iterator[Trace | Problem]:
        """None is given until all are known, since they may share limits."""
        logs, whole = defaultdict[bool, Log](Log), []
        for lines in filter(None, map(self._stored, self._records)):
            first = lines[min(lines)]
            name = first.name
            if missing := next((n for n in range(1, len(lines) + 1) if n not in lines), None):
                fix = "Give every log that it was written to."
                yield Problem(f"{name} lacks its event {missing}. {fix}", first.source)
                continue
            ordered = [lines[number] for number in sorted(lines)]
            trajectory = trajectory_of((line.shown for line in ordered), text_of)
            trace = Trace(first.source, trajectory, name, events=[line.checked for line in ordered])
            trace.has_words = not any(getattr(line.shown, "unheard", False) for line in ordered)
            trace.moments, trace.log = [line.moment for line in ordered], logs[first.shadow]
            trace.shadow = first.shadow
            trace.log.conversations.append(trace)
            whole.append(trace)
        yield from whole

    def _moment(self, event: Event, source: str) -> Moment:
        """A guard reads the clock and then waits its turn at the store. So where a line is a little
        older than the one before it, the order of the lines is the true one."""
        time = event.time or _EARLIEST
        if timedelta(0) < (latest := self._latest.get(source, time)) - time <= _LONGEST_WAIT:
            time = latest
        self._latest[source] = time
        return time, next(self._places)

    def _stored(self, record: str) -> dict[int, _Line]:
        """A number comes twice if the store failed after the first was logged. A line that was
        voided stands only if the conversation went on from it, and so the store had kept it."""
        kept: dict[int, _Line] = {}
        voided: dict[int, _Line] = {}
        for line in self._records[record]:
            time, earlier = line.shown.time, kept.get(line.number, line).shown.time
            if self._voids[record, line.number, time]:
                self._voids[record, line.number, time] -= 1
                voided[line.number] = line
            elif not (earlier and time and time < earlier):
                kept[line.number] = line
        last = max(kept, default=0)
        return {number: line for number, line in voided.items() if number < last} | kept


def _refuse_bad_verdicts(fields: Fields) -> None:
    """The parts that an event keeps as plain data, and a replay reads. Raises ValueError."""
    for finding in fields.get("findings", []) if fields["event"] == "result" else ():
        Finding.model_validate(finding)
    if candidate := fields.get("candidate"):
        verdict = Review.model_validate(candidate).verdict
        if not (verdict and isinstance(candidate["constitution"], str)):
            raise ValueError
    if not isinstance(fields.get("by"), str | None):
        raise ValueError


def _as_unknown(leaf: Any) -> Any:
    return _UNKNOWN if leaf == MASKED else leaf
