"""A guard's audit logs. A conversation is whole only when every file has been read."""

from typing import Any

from moot.traces.audit import AuditLines, is_audit_line
from moot.traces.event_json import read_event
from moot.traces.reader import Found, Reader, Record


class AuditLogs(Reader):
    name = "audit"
    title = "a guard's audit log"

    def __init__(self) -> None:
        self._lines = AuditLines()

    @staticmethod
    def fits(value: Any) -> bool:
        return is_audit_line(value)

    def read(self, record: Record) -> Found:
        if not is_audit_line(record.value):
            raise ValueError("is not a line of an audit log")
        self._lines.add(read_event(record.text) if record.text else record.value, record.source)
        return ()

    def end(self) -> Found:
        return self._lines.traces()
