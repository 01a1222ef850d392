"""The one tool type, whatever a tool was made from."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from moot.errors import suggest
from moot.records.trajectory import REPLY

Args = dict[str, Any]
Schema = dict[str, Any]


class ToolError(Exception):
    """Raised by a tool that cannot do what was asked. The planner reads the message."""


class OutcomeUnknown(ToolError):
    """A call that changes something was sent, and no answer came. It may have taken effect."""


class InvalidCall(Exception):
    """A call that names no tool, or whose arguments do not fit it."""


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    description: str
    parameters: Schema
    returns: Schema | None = None
    read_only: bool = False
    run: Callable[[Any, Args], Any] | None = None
    """Takes the world and validated arguments. A tool with no world has none."""
    send: Callable[[Args], Awaitable[str]] | None = None
    """For a tool outside moot: makes the real call. Raises ToolError, or OutcomeUnknown."""
    validator: Callable[[Args], Args] | None = None
    """Stands in for validation against `parameters`."""

    def validate(self, args: Args) -> Args:
        """The arguments with defaults filled in: what is reviewed is what runs."""
        try:
            return (self.validator or self._by_schema)(args)
        except ValueError as error:
            raise InvalidCall(f"The arguments do not fit {self.name}: {error}") from None

    @cached_property
    def _by_schema(self) -> Callable[[Args], Args]:
        from moot.tools.schema import validator

        return validator(self.parameters)

    @property
    def signature(self) -> str:
        required = self.parameters.get("required", [])
        names = self.parameters.get("properties", {})
        return f"{self.name}({', '.join(n if n in required else f'[{n}]' for n in names)})"

    def for_a_model(self) -> dict[str, Any]:
        from moot.tools.schema import for_providers

        about = {"name": self.name, "description": self.description}
        parameters = for_providers(self.parameters)
        return {"type": "function", "function": about | {"parameters": parameters}}

    def from_a_model(self, args: Args) -> Args:
        """Arguments under their own names, where `for_a_model` had to offer others."""
        if args.keys() <= self.parameters.get("properties", {}).keys():
            return args
        from moot.tools.schema import from_providers

        try:
            own = from_providers(self.parameters, args)
        except ValueError as error:
            raise InvalidCall(f"The arguments do not fit {self.name}: {error}") from None
        return own if isinstance(own, dict) else args

    def spec(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "description": self.description,
            "parameters": self.parameters,
            "returns": self.returns,
            "read_only": self.read_only,
        }


REPLY_TOOL = Tool(
    REPLY,
    "The final answer to the user.",
    {"type": "object", "properties": {"message": {"type": "string"}}, "required": ["message"]},
    read_only=True,
)


def misfits(error: ValidationError) -> str:
    """Each argument that does not fit, and why."""
    return "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())


def valid_name(name: str) -> str:
    """The name in the characters and the length that every provider accepts."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:64] or "_"


def for_sending(value: Any) -> Any:
    """With whole numbers whole again. Validation made 5.0 of 5, which a server may refuse."""
    if isinstance(value, dict):
        return {key: for_sending(item) for key, item in value.items()}
    if isinstance(value, list):
        return [for_sending(item) for item in value]
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if whole else value


def validate_call(tools: Mapping[str, Tool], name: str, args: Args) -> Args:
    """Validated arguments for one of the tools or the reply. Raises InvalidCall."""
    if name == REPLY:
        return args if isinstance(args.get("message"), str) else REPLY_TOOL.validate(args)
    if name not in tools:
        raise InvalidCall(f"There is no tool called '{name}'. {suggest(name, tools)}")
    return tools[name].validate(tools[name].from_a_model(args))
