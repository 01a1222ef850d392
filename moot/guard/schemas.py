"""The schemas of the user's tools, so that what is reviewed is what runs."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from langchain_core.tools import BaseTool, tool
from pydantic import BaseModel, Field, ValidationError, create_model

from moot.errors import InputError
from moot.files.json import plain
from moot.tools.definitions import definitions_in, is_tool_list, read_tools
from moot.tools.langchain import from_langchain
from moot.tools.tool import Args, InvalidCall, Tool


class Schema:
    def __init__(self, source: BaseTool | Tool) -> None:
        self.source = source

    def admit(self, args: Args) -> tuple[Args, Args]:
        """The arguments to review, and those to send. Raises InvalidCall."""
        if self._model is None:
            valid = self._tool.validate(args)
            return valid, valid
        try:
            parsed = self._model.model_validate(args)
            valid = plain(parsed.model_dump(mode="json", by_alias=True))
        except Exception as error:  # a validator is the user's own code
            cause = _causes(error) if isinstance(error, ValidationError) else error
            raise InvalidCall(f"The arguments do not fit {self.source.name}: {cause}.") from None
        # The tool validates for itself, and a validator that ran twice could change a value twice.
        # So it gets what the model sent, and only the defaults that would come out differently.
        drawn = {
            field.alias or name: getattr(parsed, name)
            for name, field in self._model.model_fields.items()
            if field.default_factory and name not in parsed.model_fields_set
        }
        return valid, drawn | args

    @cached_property
    def _tool(self) -> Tool:
        return self.source if isinstance(self.source, Tool) else from_langchain(self.source)

    @cached_property
    def _model(self) -> type[BaseModel] | None:
        """The tool's own model, validators and all, less the arguments that LangGraph injects."""
        if isinstance(self.source, Tool):
            return None
        whole, shown = self.source.args_schema, self.source.tool_call_schema
        if not (isinstance(whole, type) and issubclass(whole, BaseModel)):
            return None
        injected = whole.model_fields.keys() - getattr(shown, "model_fields", {}).keys()
        hidden: dict[str, Any] = {name: (Any, Field(None, exclude=True)) for name in injected}
        return create_model(whole.__name__, __base__=whole, **hidden) if hidden else whole


def read_schemas(tools: Iterable[Any]) -> dict[str, Schema]:
    """From LangChain tools, functions, or definitions in OpenAI's, Anthropic's or MCP's form."""
    schemas = {}
    for n, given in enumerate(_items(tools), 1):
        try:
            source = _source(given)
        except (ValueError, TypeError):
            raise InputError(
                f"Item {n} of the guard's tools is not a tool. Give a LangChain tool, a function "
                "with a docstring, or a definition with a name and parameters."
            ) from None
        schemas[source.name] = Schema(source)
    return schemas


def _items(tools: Iterable[Any]) -> Iterable[Any]:
    """Of a list, a map by name, or MCP's answer to `tools/list`."""
    data = as_data(tools)
    if not isinstance(data, Mapping):
        return tools
    try:
        return definitions_in(data) if is_tool_list(data) else data.values()
    except ValueError as error:
        raise InputError(f"The guard's `tools` {error}.") from None


def _source(given: Any) -> BaseTool | Tool:
    if isinstance(given, BaseTool | Tool):
        return given
    if callable(given):
        made: BaseTool = tool(given)
        return made
    (read,) = read_tools([as_data(given)]).values()
    return read


def as_data(value: Any) -> Any:
    """LangChain's messages, and those of the providers' own clients, are pydantic models."""
    return value.model_dump() if isinstance(value, BaseModel) else value


def _causes(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
