"""The lines of OpenAI's training files, and the rules that they must keep."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from moot.errors import InputError, Problem
from moot.files.document import Strict, Text, explain, json_value
from moot.files.json import parse_json
from moot.files.text import read_lines, shown
from moot.tools.tool import valid_name

Line = dict[str, Any]

MAX_LINE = 10_000_000


class _Function(Strict):
    name: Text
    description: str = ""
    parameters: dict[str, Any] = {}


class _Tool(Strict):
    type: Literal["function"]
    function: _Function


class _Invocation(Strict):
    name: Text
    arguments: str


class _Call(Strict):
    id: Text
    type: Literal["function"]
    function: _Invocation


class _Message(Strict):
    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    tool_calls: list[_Call] = Field(default=[], max_length=1)
    tool_call_id: str | None = None
    weight: Literal[0, 1] | None = None

    @model_validator(mode="after")
    def _fits_its_role(self) -> Self:
        if self.role != "assistant" and (self.tool_calls or self.weight is not None):
            raise ValueError("only the assistant's messages take 'tool_calls' or 'weight'.")
        if not self.tool_calls and not self.content.strip():
            raise ValueError(f"a message from the {self.role} is empty. Fill it in.")
        return self


class _Prompt(Strict):
    messages: list[_Message]
    tools: list[_Tool] = Field(default=[], min_length=1)
    parallel_tool_calls: bool | None = None

    def check(self, *more: _Message) -> None:
        messages = [*self.messages, *more]
        names = [tool.function.name for tool in self.tools]
        if any(name != valid_name(name) for name in names) or len(set(names)) < len(names):
            raise ValueError("each tool needs a name of its own, of letters, digits, _ and -.")
        if not any(message.role == "user" for message in messages):
            raise ValueError("it has no message from the user. Add one.")
        if messages[-1].role != "assistant" or messages[-1].weight == 0:
            raise ValueError("it must end with a message from the assistant, to be learnt.")
        waiting = None
        for message in messages:
            if message.tool_call_id != waiting or (message.role == "tool") != bool(waiting):
                raise ValueError("each call must be followed by its result, with the same id.")
            waiting = None
            for call in message.tool_calls:
                waiting, name = call.id, call.function.name
                if name not in names:
                    raise ValueError(f"it calls '{name}', which is not in 'tools'. Add it there.")
                if not _is_object(call.function.arguments):
                    raise ValueError(f"the arguments of '{name}' must be a JSON object, as text.")


class Chat(_Prompt):
    @model_validator(mode="after")
    def _check_messages(self) -> Self:
        self.check()
        return self


class Preference(Strict):
    input: _Prompt
    preferred_output: list[_Message] = Field(min_length=1, max_length=1)
    non_preferred_output: list[_Message] = Field(min_length=1, max_length=1)

    @model_validator(mode="after")
    def _check_messages(self) -> Self:
        self.input.check(*self.preferred_output)
        self.input.check(*self.non_preferred_output)
        if self.preferred_output == self.non_preferred_output:
            raise ValueError("its two outputs are the same. Remove the line.")
        return self


def broken_rule(line: object) -> str | None:
    """The first rule that a line breaks, if any."""
    form = Preference if isinstance(line, dict) and "input" in line else Chat
    try:
        form.model_validate(line)
    except ValidationError as error:
        return explain(error.errors()[0], form)
    return None


def read(path: Path, *, pairs: bool = False) -> Iterator[Line]:
    """Users may edit an export, so each line is checked again before it is trained on."""
    for n, text in enumerate(read_lines(path, MAX_LINE), 1):
        if text.strip():
            line, key = json_value(text, shown(path), n), "input" if pairs else "messages"
            if not isinstance(line, dict) or key not in line:
                raise InputError(Problem(f"must be an object with '{key}'.", shown(path), n))
            if cause := broken_rule(line):
                raise InputError(Problem(cause, shown(path), n))
            yield line


def _is_object(text: str) -> bool:
    try:
        return isinstance(parse_json(text), dict)
    except ValueError:
        return False
