"""A model call in the shape that LangChain's own tracer sends, which LangSmith shows as a chat."""

from functools import lru_cache
from typing import Any

from langchain_core.messages import BaseMessage
from pydantic_core import to_jsonable_python

from moot.langsmith.langchain_private import labels_of_model
from moot.langsmith.redaction import clean
from moot.langsmith.spans import ASIDE, Fields, Span
from moot.models.model import Toolset
from moot.models.notes import ModelCall
from moot.models.turns import with_notes_folded_in

# LangSmith estimates the tokens of a call that gives no count.
_NO_TOKENS = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}


def span_of_call(call: ModelCall, role: str) -> Span:
    prompt = call.prompt if call.model.embedded else with_notes_folded_in(call.prompt)
    inputs: Fields = {"messages": [_plain([_written(message) for message in prompt])]}
    if call.tools.specs:
        inputs["tools"] = _tools(call.tools)
    labels = labels_of_model(call.model)
    name = str(labels.get("ls_model_name") or call.model.name)
    span = Span(name, inputs, None, "llm", call.error, call.start, call.end, [f"role:{role}"])
    span.metadata = labels | {"role": role} | ({} if role == "planner" else ASIDE)
    span.running = call.end is None
    if call.end and (reply := call.reply):
        message = _plain(_written(reply))
        if call.reused_from:  # LangSmith also looks for a count of tokens in the message
            for count in ("usage_metadata", "response_metadata"):
                message["kwargs"].pop(count, None)
        generation = {"text": str(reply.text), "message": message}
        span.outputs = {"generations": [[generation]]}
        if usage := _NO_TOKENS if call.reused_from else getattr(reply, "usage_metadata", None):
            span.metadata["usage_metadata"] = usage
    if call.reused_from:
        span.tags.append(f"from:{call.reused_from}")
        span.metadata["reused_from"] = call.reused_from
    return span


def _written(message: BaseMessage) -> Fields:
    """What LangChain's `dumpd` gives, in a small part of its time."""
    fields = {name: value for name, value in vars(message).items() if value or name == "content"}
    return {"lc": 1, "type": "constructor", "id": _path(type(message)), "kwargs": fields}


@lru_cache
def _path(kind: type[BaseMessage]) -> list[str]:
    return kind.lc_id()


@lru_cache(maxsize=64)
def _tools(tools: Toolset) -> Any:
    return _plain(tools.specs)


def _plain(value: Any) -> Any:
    """So that `clean` sees all the text that will be sent."""
    try:
        return to_jsonable_python(value, fallback=_kind)
    except ValueError:  # text that is not valid Unicode
        return to_jsonable_python(clean(value), fallback=_kind, bytes_mode="base64")


def _kind(value: object) -> str:
    return type(value).__name__
