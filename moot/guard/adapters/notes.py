"""The note that a conversation's record holds on a call that is under way."""

from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, ToolCall

from moot.files.json import digest
from moot.guard.adapters.messages import name_of
from moot.guard.decision import read_call
from moot.guard.ledger import Record
from moot.records.events import Noted
from moot.records.trajectory import Step
from moot.rules.values import write_exact

Note = dict[str, Any]
"""It holds the key of a `question`, the review of a tool that has `paused`, or an `output`."""


@dataclass(frozen=True)
class Place:
    """A call where it stands in the agent's messages, with its arguments as they were written."""

    message: str
    number: int
    proposed: Step

    @classmethod
    def of(cls, message: AIMessage, number: int, call: ToolCall) -> "Place":
        given = {"name": call["name"], "args": call["args"], "id": call["id"] or "no id"}
        return cls(name_of(message), number, read_call(given))

    def note(self, value: Note | None, record: Record) -> Noted:
        return Noted(self._name, value and value | {"of": self._version(record)})

    def noted(self, record: Record) -> Note:
        """Nothing, if the call has been edited, the user has spoken or its question is answered."""
        note = record.notes.get(self._name)
        if not note or note["of"] != self._version(record):
            return {}
        return {} if "question" in note and note["question"] not in record.history.waiting else note

    @property
    def _name(self) -> str:
        return f"call/{self.message}/{self.number}"

    def _version(self, record: Record) -> str:
        call = write_exact([self.proposed.tool, self.proposed.args, self.proposed.id])
        return digest([call, len(record.history.user_messages)])
