"""A call's arguments as its tool will get them, and the words that the model gets back."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from moot.errors import InputError
from moot.files.json import to_json
from moot.guard.decision import Decision, read_call
from moot.guard.desk import Desk
from moot.guard.schemas import Schema, read_schemas
from moot.records.events import Proposed
from moot.records.trajectory import REPLY, Step
from moot.records.wording import WARNING
from moot.rules.actions import warnings
from moot.rules.values import data_of, read_exact, write_exact
from moot.tools.tool import Args, InvalidCall, for_sending, misfits


def typed_call(step: Step, parameters: dict[str, Any], values: Any) -> Step:
    """For a tool whose SDK has made these `values` of the arguments."""
    try:
        return step.but(args=_schema(step.tool, parameters).with_secrets(data_of(values)))
    except ValueError as error:
        return unfit(step, error)


def untyped_call(step: Step, parameters: dict[str, Any]) -> tuple[Step, Args]:
    """For a tool that has only a JSON Schema, which neither SDK applies: the call to review, and
    the arguments to send."""
    try:
        reviewed, sent = _schema(step.tool, parameters).admit(step.args)
    except InvalidCall as error:
        return step.but(status="invalid", text=str(error)), {}
    return step.but(args=reviewed), for_sending(sent)


def unfit(step: Step, error: Exception) -> Step:
    cause = misfits(error) if isinstance(error, ValidationError) else error
    return step.but(status="invalid", text=f"The arguments do not fit {step.tool}: {cause}.")


def warning_after(*decisions: Decision) -> str:
    """What to put after a result, from the decisions on the call and on that result."""
    words = " ".join(filter(None, map(warnings, decisions)))
    return WARNING + words if words else ""


def reply_text(output: Any) -> str:
    """Structured output is reviewed as JSON."""
    return output if isinstance(output, str) else to_json(to_jsonable_python(output, fallback=str))


def reply_step(text: str) -> Step:
    return read_call({"name": REPLY, "args": {"message": text}})


async def record_as_said(desk: Desk, text: str) -> None:
    said = reply_step(text).but(status="ok")
    await desk.keep(lambda record: record.add(Proposed(said, True)))


def with_definitions(keywords: dict[str, Any], define: Callable[[Any], Any]) -> dict[str, Any]:
    """An inspector's keywords, with the SDK's own tools among `tools` made into definitions."""
    tools = keywords.get("tools")
    if isinstance(tools, list | tuple):
        return keywords | {"tools": [define(tool) for tool in tools]}
    return keywords


def cannot_guard(what: str, because: str) -> InputError:
    return InputError(
        f"moot cannot guard {what}, because {because}. Remove it, or put it behind a function tool."
    )


def _schema(name: str, parameters: Mapping[str, Any]) -> Schema:
    return _read_schema(name, write_exact(parameters))


@lru_cache(maxsize=512)
def _read_schema(name: str, parameters: str) -> Schema:
    return read_schemas([{"name": name, "parameters": read_exact(parameters)}])[name]
