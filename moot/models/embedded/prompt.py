"""Messages as the turns that a small model follows best.

What most calls share comes first, and a transcript only grows at its end, so that little of a
prompt has to be read twice.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage

from moot.models.embedded.actions import Tool, write_call, write_name, write_value

_PLANNING = """\
Do the user's task with these tools, one action at a time.
{tools}

Example with other tools:
User: Play the newest song by Ana.
Action: find_song(artist="Ana")
Result: title: Blue Sky
Action: play_song(title="Blue Sky")
Result: playing: true
Action: {reply}(message="I am playing Blue Sky.")"""

_TRANSCRIPT_LABEL = re.compile(r"^([^\w\n]*(?:action|result)[^\w\n]*?):", re.I | re.M)


class Turn(NamedTuple):
    role: Literal["system", "user", "assistant"]
    text: str


def chat_prompt(messages: Sequence[BaseMessage]) -> tuple[Turn, ...]:
    return _chat(messages, _system_text(messages) or "You are a helpful assistant.")


def json_prompt(messages: Sequence[BaseMessage], tool: Tool) -> tuple[Turn, ...]:
    task = f"Answer with one JSON object that fits this schema:\n{write_value(tool.schema)}"
    return _chat(messages, _paragraphs(_system_text(messages), _prose(tool.description), task))


def action_prompt(
    messages: Sequence[BaseMessage], tools: Sequence[Tool], reply: Tool
) -> tuple[Turn, ...]:
    """Calls and results stay in one assistant turn, which ends by asking for the next action."""
    listing = "\n".join(_signature(tool) for tool in [*tools, reply])
    planning = _PLANNING.format(tools=listing, reply=reply.name)
    turns = [Turn("system", _paragraphs(planning, _system_text(messages)))]
    for message in messages:
        if isinstance(message, AIMessage):
            for call in message.tool_calls:
                _add_line(turns, f"Action: {write_call(call['name'], call['args'])}")
            if not message.tool_calls:
                _add_line(turns, f"Action: {write_call(reply.name, {'message': message.text})}")
        elif isinstance(message, ToolMessage):
            _add_line(turns, f"Result: {_result(message.text)}")
        elif not isinstance(message, SystemMessage):
            turns.append(Turn("user", _prose(message.text)))
    _add_line(turns, "Action:")
    return tuple(turns)


def _chat(messages: Sequence[BaseMessage], system: str) -> tuple[Turn, ...]:
    turns = [Turn("system", system)]
    for message in messages:
        if isinstance(message, AIMessage):
            calls = [write_call(call["name"], call["args"]) for call in message.tool_calls]
            turns.append(Turn("assistant", _paragraphs(_prose(message.text), *calls)))
        elif not isinstance(message, SystemMessage):
            turns.append(Turn("user", _prose(message.text)))
    return (*turns, Turn("assistant", ""))


def _add_line(turns: list[Turn], line: str) -> None:
    if turns[-1].role == "assistant":
        line = f"{turns.pop().text}\n{line}"
    turns.append(Turn("assistant", line))


def _system_text(messages: Sequence[BaseMessage]) -> str:
    return _paragraphs(*(_prose(m.text) for m in messages if isinstance(m, SystemMessage)))


def _signature(tool: Tool) -> str:
    names = [*tool.required, *tool.optional]
    parameters = ", ".join(write_name(name) + _choices(tool.properties.get(name)) for name in names)
    return f"- {write_name(tool.name)}({parameters}): {_one_line(tool.description)}"


def _choices(schema: Any) -> str:
    choices = schema.get("enum") if isinstance(schema, dict) else None
    return f": {'|'.join(map(write_value, choices))}" if choices else ""


def _result(text: str) -> str:
    """A tool's output on one line; JSON loses the quotes and braces that only cost tokens."""
    try:
        value = json.loads(text)
        if isinstance(value, dict) and value:
            text = _fields(value)
        elif isinstance(value, list):
            text = _compact(value)
    except (ValueError, RecursionError):
        pass
    return _one_line(text)


def _fields(value: dict[str, Any]) -> str:
    return ", ".join(f"{key}: {_compact(item)}" for key, item in value.items())


def _compact(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{_fields(value)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_compact, value))}]"
    bare = isinstance(value, str) and value.strip() and not re.search(r'[,:"{}\[\]]', value)
    return str(value) if bare else write_value(value)


def _prose(text: str) -> str:
    """The text with its lines kept, none of which can pass for a line of the transcript."""
    return _TRANSCRIPT_LABEL.sub(r"\1 -", "\n".join(text.splitlines()))


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)
