"""The audit log: a line of JSON for each event, written before the event counts."""

import os
from collections.abc import Iterable, Sequence
from copy import copy
from pathlib import Path

from moot.errors import InputError, Problem
from moot.files.text import shown
from moot.guard.masks import Mask, field_names
from moot.guard.stores import Unrecorded
from moot.rules.values import write_exact
from moot.traces.audit import FORMAT
from moot.traces.event_json import Fields


class Audit:
    def __init__(self, path: str | Path, mask: Iterable[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.mask = Mask(field_names(mask))
        self._torn = False
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._append(b"")
        except OSError as error:
            message = f"the audit log cannot be written: {error.strerror}."
            raise InputError(Problem(message, shown(self.path))) from None

    def masking_also(self, other: "Audit | None") -> "Audit":
        if other is None or other.mask.names <= self.mask.names:
            return self
        both = copy(self)
        both.mask = Mask(self.mask.names | other.mask.names)
        return both

    def write(self, events: Sequence[Fields], private: set[str]) -> None:
        """`private` gathers the values that one conversation has had masked."""
        lines = ({"moot_audit": FORMAT} | self.mask.line(fields, private) for fields in events)
        text = "".join(write_exact(line) + "\n" for line in lines)
        try:
            self._append(b"\n" * self._torn + text.encode())
        except OSError as error:
            raise Unrecorded(f"{self.path} cannot be written: {error.strerror}") from None

    def _append(self, data: bytes) -> None:
        """One write, so that processes' lines never mix. Opening it anew allows rotation."""
        with open(self.path, "ab", buffering=0, opener=_for_its_owner) as file:
            self._torn = file.write(data) < len(data)
        if self._torn:
            raise OSError(0, "only a part of a line was written")


def _for_its_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
