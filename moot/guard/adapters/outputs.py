"""What a tool gives back in LangGraph: a message, a command, or a list of those."""

from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage, convert_to_messages
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Command

from moot.files.json import storable
from moot.guard.adapters.checkpoints import CheckpointStore
from moot.guard.adapters.messages import is_users
from moot.guard.decision import Decision
from moot.records.wording import WARNING
from moot.rules.actions import warnings
from moot.traces.blocks import output_of
from moot.traces.messages import MARK


def result_in(output: Any, call: str, key: str = "messages") -> ToolMessage | None:
    """A tool that hands over to another agent may leave no message."""
    results = (m for m in _messages(output, key) if isinstance(m, ToolMessage))
    return next((result for result in results if result.tool_call_id == call), None)


def outcome_of(result: ToolMessage | None) -> tuple[str, bool]:
    """Its text, less any guard's warning, and whether it succeeded."""
    if result is None:
        return "", True
    text = storable(output_of(result.content))
    if result.response_metadata.get(MARK, {}).get("warned"):
        text = text.rpartition(WARNING)[0]
    return text, result.status != "error"


def disown(output: Any, key: str, earlier: Sequence[BaseMessage]) -> None:
    """A tool may hand back a document in the user's role. It is still not the user. But a handoff
    passes on the `earlier` messages, and those stay the user's."""
    for message in filter(is_users, _messages(output, key)):
        if message not in earlier:
            message.additional_kwargs = {"lc_source": "tool"} | message.additional_kwargs


def refusal(decision: Decision, call: str, facts: dict[str, Any]) -> ToolMessage:
    message = ToolMessage(decision.text, tool_call_id=call, name=decision.tool, status="error")
    mark(message, decision, facts)
    return message


def mark(result: ToolMessage, decision: Decision, facts: dict[str, Any]) -> None:
    """Adds any warning, and says what happened in a way that a replay can trust."""
    marks: dict[str, Any] = {} if decision.allowed else {"status": decision.status}
    if decision.allowed and (words := warnings(decision)):
        marks["warned"] = True
        if not isinstance(result.content, str) and output_of(result.content).startswith("["):
            result.content = output_of(result.content)
        if isinstance(result.content, str):
            result.content += WARNING + words
        else:
            result.content = [*result.content, {"type": "text", "text": WARNING.lstrip() + words}]
    marks |= {} if decision.approved is None else {"approved": decision.approved}
    marks |= {name: fact for name, fact in facts.items() if fact}
    if marks:
        result.response_metadata = result.response_metadata | {MARK: marks}


def packed(output: Any, checkpoints: CheckpointStore | None) -> list[str] | None:
    """As text, by the thread's own serializer, which may encrypt it."""
    try:
        kind, data = _serializer(checkpoints).dumps_typed(output)
    except Exception:  # an artifact can be any object
        return None
    return [kind, b64encode(data).decode()]


def unpacked(saved: list[str], checkpoints: CheckpointStore | None) -> Any:
    return _serializer(checkpoints).loads_typed((saved[0], b64decode(saved[1])))


def _serializer(checkpoints: CheckpointStore | None) -> Any:
    return checkpoints.saver.serde if checkpoints else JsonPlusSerializer()


def _messages(output: Any, key: str) -> Iterator[BaseMessage]:
    """A command may hold tuples and dicts. They become messages in place, to be marked."""
    if isinstance(output, BaseMessage):
        yield output
    elif isinstance(output, list):
        for item in output:
            yield from _messages(item, key)
    elif isinstance(output, Command):
        held = output.update.get(key) if isinstance(output.update, dict) else output.update
        if isinstance(held, list):
            held[:] = convert_to_messages(held)
        yield from _messages(held, key)
