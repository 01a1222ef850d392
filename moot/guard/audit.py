"""The audit log: a line of JSON for each event, written before the event counts."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from moot.errors import InputError, Problem
from moot.files.text import shown
from moot.guard.stores import Unrecorded
from moot.rules.values import Secret, parse_output, write_exact
from moot.traces.audit import FORMAT, MASKED
from moot.traces.event_json import Fields, leaves, with_leaves

_SHORTEST_STRUCK = 3
"""A masked value is masked wherever it comes up again, unless it is too short to tell."""


class Audit:
    def __init__(self, path: str | Path, mask: Iterable[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self._names = {name.rpartition(".")[2].casefold() for name in mask}
        self._torn = False
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._append(b"")
        except OSError as error:
            message = f"the audit log cannot be written: {error.strerror}."
            raise InputError(Problem(message, shown(self.path))) from None

    def write(self, events: Sequence[Fields], private: set[str]) -> None:
        """`private` gathers the values that one conversation has had masked."""
        lines = ({"moot_audit": FORMAT} | self._masked(fields, private) for fields in events)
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

    def _masked(self, fields: Fields, private: set[str]) -> Fields:
        line = {name: value for name, value in fields.items() if name != "secrets"}
        private.update(filter(None, fields.get("secrets", ())))
        if line["context"]:
            line["context"] = self._hidden(line["context"], private)
        if call := line.get("call"):
            args = self._hidden(call["args"], private)
            if line["status"] == "invalid":  # no schema has said which of them are secrets
                args, line["told"] = dict.fromkeys(args, MASKED), MASKED
            line["call"] = call | {"args": args}
            line["findings"] = [self._finding(found, line, private) for found in line["findings"]]
        if "result" in line:
            line["result"] = self._result(line["result"], private)
        for name in line.keys() & {"text", "told"}:
            hidden = "user" in self._names if name == "text" else self._quotes(fields)
            line[name] = MASKED if hidden else self._hidden(line[name], private)
        return line

    def _result(self, result: Any, private: set[str]) -> Any:
        if "result" in self._names:
            return MASKED
        if self._names and isinstance(result, str):
            data = parse_output(result)
            if isinstance(data, dict | list) and (hidden := self._hidden(data, private)) != data:
                with suppress(TypeError):  # a repr may hold what cannot be written
                    write_exact(hidden)
                    return hidden
                return MASKED
        return self._hidden(result, private)

    def _quotes(self, fields: Fields) -> bool:
        """Whether a judge's words, which may repeat anything that is masked, are in it."""
        return bool(self._names) and any(found["evidence"] for found in fields["findings"])

    def _finding(self, found: Fields, line: Fields, private: set[str]) -> Fields:
        hidden = line["status"] == "invalid" or (self._names and found["evidence"])
        words = {name: found[name] for name in ("reason", "evidence") if found[name]}
        return found | (dict.fromkeys(words, MASKED) if hidden else self._hidden(words, private))

    def _hidden(self, data: Any, private: set[str]) -> Any:
        def repeats(leaf: Any) -> bool:
            return any(value in str(leaf) for value in private if len(value) >= _SHORTEST_STRUCK)

        named = self._by_name(data, private)
        return with_leaves(named, lambda x: MASKED if isinstance(x, Secret) or repeats(x) else x)

    def _by_name(self, data: Any, private: set[str]) -> Any:
        if isinstance(data, list):
            return [self._by_name(item, private) for item in data]
        if not isinstance(data, dict):
            return data
        masked = [key for key in data if key.casefold() in self._names]
        values = (leaf for key in masked for leaf in leaves(data[key]))
        private.update(str(leaf) for leaf in values if not isinstance(leaf, bool | None))
        return {k: MASKED if k in masked else self._by_name(v, private) for k, v in data.items()}


def _for_its_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
