"""Structured answers. A form is a tool's definition, and the answer is its arguments.

Servers differ in whether they force a call, offer one, or drop the tools, so an answer is read
alike from a call and from the reply's text.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from moot.files.json import parse_json, plain, to_json
from moot.models.faults import BadReply
from moot.models.model import Model, Toolset
from moot.models.replies import END_OF_THOUGHT, as_sent_back, calls_of, text_of

T = TypeVar("T")
Form = dict[str, Any]

_HOW_TO_ANSWER = """\
Give your answer in one call to {name}. If you have no such tool, write nothing but a JSON object \
that fits this schema: {schema}"""

_WRAPPING = re.compile(r"\A\s*(?:```(?:json)?|<tool_call>)|(?:```|</tool_call>)\s*\Z")
_MOST_THOUGHTS = 20


def asking_for(
    form: Form, messages: Sequence[BaseMessage], model: Model
) -> tuple[list[BaseMessage], Toolset]:
    """The prompt, with its system message saying how to answer, and the form as its one tool."""
    tools = Toolset([{"type": "function", "function": form}], is_form=True)
    if model.embedded:  # a grammar holds it to the form
        return list(messages), tools
    how = _HOW_TO_ANSWER.format(name=form["name"], schema=to_json(form["parameters"]))
    if isinstance(messages[0], SystemMessage):
        return [SystemMessage(f"{messages[0].text}\n\n{how}"), *messages[1:]], tools
    return [SystemMessage(how), *messages], tools


def answering(model: Model, reply: AIMessage, correction: str, turn: int) -> list[BaseMessage]:
    """A reply that was turned down, and the correction, in whichever role must answer it."""
    if model.embedded:  # a small model would copy its own answer
        return [HumanMessage(correction)]
    sent = as_sent_back(reply, turn)
    results = [ToolMessage(correction, tool_call_id=call["id"]) for call in sent.tool_calls]
    return [sent, *results] if results else [sent, HumanMessage(correction)]


def read_answer(message: AIMessage, form: Form, read: Callable[[dict[str, Any]], T]) -> T:
    """What `read` makes of the answer. If it raises ValueError, the model is told why."""
    try:
        return read(_unquoted(_arguments(message, form["name"]), form["parameters"]))
    except ValueError as error:
        raise BadReply.turning_down(error) from None


def json_in(text: str) -> Any:
    """The JSON that is all of the text, or all that follows its reasoning. Raises ValueError.

    The earliest start wins, so that nothing which the answer quotes can take its place.
    """
    starts = [0, *(found.end() for found in re.finditer(END_OF_THOUGHT, text))]
    for start in starts[:_MOST_THOUGHTS]:
        with suppress(ValueError):
            return parse_json(_WRAPPING.sub("", text[start:]))
    raise ValueError("it must be valid JSON, with no other words.")


def _arguments(message: AIMessage, name: str) -> dict[str, Any]:
    answer: Any = None
    match calls_of(message):
        case []:
            answer = json_in(text_of(message))
        case [call] if call["name"] == name:
            answer = plain(call["args"])
    match answer:
        case {"name": named, "arguments": inner} | {"name": named, "parameters": inner} if (
            named == name
        ):
            answer = parse_json(inner) if isinstance(inner, str) else inner
    if not isinstance(answer, dict):
        raise ValueError("it must be the one object that was asked for, in valid JSON.")
    return answer


def _unquoted(value: Any, schema: Any) -> Any:
    """Some servers send every nested array and object as a string of JSON."""
    if not isinstance(schema, dict):
        return value
    options = [option for option in schema.get("anyOf", [schema]) if isinstance(option, dict)]
    if isinstance(value, str) and all(o.get("type") in ("array", "object") for o in options):
        with suppress(ValueError):
            value = parse_json(value)
    if isinstance(value, list):
        return [_unquoted(item, schema.get("items")) for item in value]
    if isinstance(value, dict):
        return {k: _unquoted(v, schema.get("properties", {}).get(k)) for k, v in value.items()}
    return value
