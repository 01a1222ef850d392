"""The three kinds of call. Each pairs a prompt and a grammar with the way to read the answer."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.tool import invalid_tool_call, tool_call

from moot.errors import InputError, suggest
from moot.models.embedded.actions import Tool, read_call, read_name, read_open_string, reply_tool
from moot.models.embedded.grammar import action_grammar, json_grammar, reaches_bound
from moot.models.embedded.prompt import Turn, action_prompt, chat_prompt, json_prompt

_CUT_SHORT = "The call was cut short by the token limit."


class Exchange(Protocol):
    turns: tuple[Turn, ...]
    grammar: str | None

    def read(self, text: str, call_id: str) -> AIMessage: ...


def exchange_for(messages: Sequence[BaseMessage], tools: Sequence[Tool], choice: str) -> Exchange:
    by_name = {tool.name: tool for tool in tools}
    if choice not in {"auto", "none", "any", "required"}:
        if choice in by_name:
            return _Structured(messages, by_name[choice])
        raise InputError(f"tool_choice '{choice}' is not a bound tool. {suggest(choice, by_name)}")
    if choice == "none" or not tools:
        return _Chat(messages)
    if choice != "auto" and len(tools) == 1:
        return _Structured(messages, tools[0])
    return _Action(messages, tools, may_reply=choice == "auto")


class _Chat:
    def __init__(self, messages: Sequence[BaseMessage]) -> None:
        self.turns = chat_prompt(messages)
        self.grammar: str | None = None

    def read(self, text: str, call_id: str) -> AIMessage:
        return AIMessage(text)


class _Structured:
    def __init__(self, messages: Sequence[BaseMessage], tool: Tool) -> None:
        self.turns = json_prompt(messages, tool)
        self.grammar: str | None = json_grammar(tool)
        self._name = tool.name

    def read(self, text: str, call_id: str) -> AIMessage:
        try:
            return _call(self._name, json.loads(text), call_id)
        except ValueError:
            return _broken_call(self._name, text, call_id)


class _Action:
    def __init__(
        self, messages: Sequence[BaseMessage], tools: Sequence[Tool], may_reply: bool
    ) -> None:
        self._reply = reply_tool(tools)
        self.turns = action_prompt(messages, tools, self._reply)
        self.grammar: str | None = action_grammar([*tools, self._reply] if may_reply else tools)

    def read(self, text: str, call_id: str) -> AIMessage:
        text = text.lstrip()
        if text.startswith(f"{self._reply.name}("):
            message = read_open_string(text)
            return AIMessage(message, response_metadata=_truncation(message))
        with suppress(ValueError):
            return _call(*read_call(text), call_id)
        name = None
        with suppress(ValueError):
            name, text = read_name(text)
        return _broken_call(name, text, call_id)


def _call(name: str, args: dict[str, Any], call_id: str) -> AIMessage:
    call = tool_call(name=name, args=args, id=call_id)
    return AIMessage("", tool_calls=[call], response_metadata=_truncation(args))


def _broken_call(name: str | None, text: str, call_id: str) -> AIMessage:
    call = invalid_tool_call(name=name, args=text, id=call_id, error=_CUT_SHORT)
    return AIMessage("", invalid_tool_calls=[call], response_metadata={"finish_reason": "length"})


def _truncation(value: object) -> dict[str, str]:
    return {"finish_reason": "length"} if reaches_bound(value) else {}
