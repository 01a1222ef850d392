"""What is kept out of an audit log. `private` gathers a conversation's masked values."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from moot.guard.decision import RECORD
from moot.rules.review import SCHEMA
from moot.rules.values import Secret, parse_output, write_exact
from moot.traces.audit import MASKED
from moot.traces.event_json import Fields, leaves

_SHORTEST_STRUCK = 3
"""A masked value is masked wherever it comes up again, unless it is too short to tell."""


def field_names(mask: Iterable[str]) -> frozenset[str]:
    return frozenset(name.rpartition(".")[2].casefold() for name in mask)


@dataclass(frozen=True)
class Mask:
    names: frozenset[str]

    def learn(self, fields: Fields, private: set[str]) -> None:
        """The values to mask from this event on. Another process may have logged it."""
        private.update(filter(None, fields.get("secrets", ())))
        if self.names:
            result = fields.get("result")
            result = parse_output(result) if isinstance(result, str) else result
            self._gather(
                [fields.get("context"), fields.get("call", {}).get("args"), result], private
            )

    def line(self, fields: Fields, private: set[str]) -> Fields:
        self.learn(fields, private)
        line = {name: value for name, value in fields.items() if name != "secrets"}
        if line["context"]:
            line["context"] = self._fields(line["context"], private)
        if "result" in line:
            line["result"] = self._result(line["result"], private)
        if "text" in line:
            line["text"] = MASKED if "user" in self.names else self._hidden(line["text"], private)
        if "findings" not in line:
            return line
        findings = line["findings"]
        malformed = line.get("status") == "invalid" or any(
            found["regulation"] == SCHEMA for found in findings
        )
        # Without the schema, or without the store, nothing says which values are private.
        unsure = malformed or line["number"] is None
        if call := line.get("call"):
            args = call["args"]
            args = dict.fromkeys(args, MASKED) if unsure else self._fields(args, private)
            line["call"] = call | {"args": args}

        def words(text: str | None, about: list[Fields]) -> Any:
            """A judge's may repeat anything that is masked."""
            judged = self.names and any(found.get("evidence") for found in about)
            return text and (MASKED if malformed or judged else self._hidden(text, private))

        def finding(found: Fields) -> Fields:
            """`why` shows values that are cut short or worked out, and so cannot be recognised.
            So does the cause of an error in a check, which is that finding's reason."""
            told = {name: words(found.get(name), [found]) for name in ("reason", "evidence")}
            if not (found.get("why") and (self.names or private or unsure)):
                return found | told
            is_broken = found["verdict"] == "error" and found["regulation"] != RECORD
            return found | told | {"why": MASKED} | ({"reason": MASKED} if is_broken else {})

        if "told" in line:
            line["told"] = words(line["told"], findings)
        if candidate := line.get("candidate"):
            line["candidate"] = candidate | {"findings": [*map(finding, candidate["findings"])]}
        return line | {"findings": [finding(found) for found in findings]}

    def _result(self, result: Any, private: set[str]) -> Any:
        if "result" in self.names:
            return MASKED
        if self.names and isinstance(result, str):
            data = parse_output(result)
            if isinstance(data, dict | list) and (hidden := self._hidden(data, private)) != data:
                with suppress(TypeError):  # a repr may hold what cannot be written
                    write_exact(hidden)
                    return hidden
                return MASKED
        return self._hidden(result, private)

    def _fields(self, data: Fields, private: set[str]) -> Fields:
        return {
            key: MASKED if self._names(key) else self._hidden(value, private)
            for key, value in data.items()
        }

    def _hidden(self, data: Any, private: set[str]) -> Any:
        if isinstance(data, list):
            return [self._hidden(item, private) for item in data]
        if isinstance(data, dict):
            keyed = any(_repeats(key, private) for key in data)
            return MASKED if keyed else self._fields(data, private)
        holds_a_field = self.names and isinstance(data, str) and self._in_text.search(data)
        hidden = isinstance(data, Secret) or holds_a_field or _repeats(data, private)
        return MASKED if hidden else data

    def _gather(self, data: Any, private: set[str]) -> None:
        if isinstance(data, list):
            for item in data:
                self._gather(item, private)
        elif isinstance(data, dict):
            values = leaves([value for key, value in data.items() if self._names(key)])
            private.update(str(leaf) for leaf in values if not isinstance(leaf, bool | None))
            self._gather(list(data.values()), private)

    def _names(self, key: object) -> bool:
        return str(key).casefold() in self.names

    @cached_property
    def _in_text(self) -> re.Pattern[str]:
        """A field in text that is not read as data, such as JSON inside a string."""
        names = "|".join(map(re.escape, self.names))
        return re.compile(rf"""\b(?:{names})\\*["']? *[:=]""", re.IGNORECASE)


def _repeats(leaf: Any, private: set[str]) -> bool:
    text = str(leaf)
    return any(value in text for value in private if len(value) >= _SHORTEST_STRUCK)
