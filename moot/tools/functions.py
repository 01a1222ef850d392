"""Typed functions over a world, as tools."""

import inspect
import json
from collections.abc import Callable
from typing import Annotated, Any, get_type_hints, overload

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    TypeAdapter,
    ValidationError,
    create_model,
)

from moot.records.trajectory import REPLY
from moot.tools.keywords import with_children
from moot.tools.tool import Args, Tool, misfits

Name = Annotated[str, AfterValidator(lambda text: " ".join(text.lower().split()))]
"""Text that names something in the world. It is lower-cased before review, so that a change of
spelling cannot get a call past a check that compares names."""

Function = Callable[..., Any]


@overload
def tool(function: Function, /) -> Tool: ...
@overload
def tool(*, read_only: bool) -> Callable[[Function], Tool]: ...
def tool(
    function: Function | None = None, /, *, read_only: bool = False
) -> Tool | Callable[[Function], Tool]:
    """Make a tool of a function whose first parameter is the world.

    The docstring describes it to the planner, and the annotations give its schemas.
    """
    if function is None:
        return lambda function: _from_function(function, read_only)
    return _from_function(function, read_only)


def _from_function(function: Function, read_only: bool) -> Tool:
    name = function.__name__
    hints = get_type_hints(function, include_extras=True)
    parameters = list(inspect.signature(function).parameters.values())
    if name == REPLY:
        raise TypeError(f"'{REPLY}' is the name of the final answer. Rename the tool.")
    if not parameters or not function.__doc__ or inspect.iscoroutinefunction(function):
        raise TypeError(f"{name} must be a plain function of the world, with a docstring.")
    if untyped := [p.name for p in parameters[1:] if p.name not in hints]:
        raise TypeError(f"{name} needs a type for its parameter '{untyped[0]}'.")
    fields: dict[str, Any] = {
        p.name: (hints[p.name], ... if p.default is p.empty else p.default) for p in parameters[1:]
    }
    config = ConfigDict(extra="forbid", allow_inf_nan=False, validate_default=True)
    arguments: type[BaseModel] = create_model(name, __config__=config, **fields)
    result: TypeAdapter[Any] = TypeAdapter(hints.get("return", Any))

    def validate(args: Args) -> Args:
        written = json.dumps(args)
        try:
            return strictly(written)
        except ValueError:
            # To JSON Schema 40.0 is an integer, and to pydantic it is not.
            return strictly(json.dumps(json.loads(written, parse_float=_int_if_whole)))

    def strictly(written: str) -> Args:
        try:
            valid = arguments.model_validate_json(written, strict=True)
        except ValidationError as error:
            raise ValueError(f"{misfits(error)}.") from None
        return valid.model_dump(mode="json")

    def run(world: Any, args: Args) -> Any:
        value = function(world, **dict(arguments.model_validate(args)))
        return result.dump_python(value, mode="json")

    return Tool(
        name=name,
        description=" ".join(function.__doc__.split()),
        parameters=_without_titles(arguments.model_json_schema()),
        returns=_without_titles(result.json_schema(mode="serialization")) or None,
        read_only=read_only,
        run=run,
        validator=validate,
    )


def _int_if_whole(written: str) -> int | float:
    return int(number) if (number := float(written)).is_integer() else number


def _without_titles(schema: Any) -> Any:
    """Pydantic titles every field with its own name, which only costs tokens."""
    if not isinstance(schema, dict):
        return schema
    return with_children({k: v for k, v in schema.items() if k != "title"}, _without_titles)
