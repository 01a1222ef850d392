"""The schemas of the user's tools, so that what is reviewed is what runs."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, TypeGuard

from pydantic import BaseModel, Field, ValidationError, create_model

from moot.errors import InputError, Problem, suggest
from moot.guard.decision import as_dict
from moot.guard.log import log
from moot.guard.secret_arguments import mark_secrets, schemas_of
from moot.records.trajectory import REPLY, Step
from moot.rules.constitution import Constitution
from moot.rules.values import data_of
from moot.tools.tool import Args, InvalidCall, Tool, misfits, validate_call

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

NOT_A_TOOL = f"No tool may be called '{REPLY}', which is a constitution's name for the answer."


class Schema:
    def __init__(self, source: "BaseTool | Tool") -> None:
        self.source = source

    def admit(self, args: Args) -> tuple[Args, Args]:
        """The arguments to review, and those to send. Raises InvalidCall."""
        if self._model is None:
            valid = self._tool.validate(args)
            return self.with_secrets(valid), valid
        try:
            parsed = self._model.model_validate(args)
            valid = {k: v for k, v in data_of(parsed).items() if k not in self._injected}
            valid = self.with_secrets(valid)
        except Exception as error:  # a validator is the user's own code
            cause = misfits(error) if isinstance(error, ValidationError) else error
            raise InvalidCall(f"The arguments do not fit {self.source.name}: {cause}.") from None
        # The tool validates for itself, and a validator that ran twice could change a value twice.
        # So it gets what the model sent, and only the defaults that would come out differently.
        drawn = {
            field.alias or name: getattr(parsed, name)
            for name, field in self._model.model_fields.items()
            if field.default_factory and name not in parsed.model_fields_set
        }
        return valid, drawn | args

    def validate(self, args: Args) -> Args:
        return self.admit(args)[0]

    def with_secrets(self, args: Args) -> Args:
        return reduce(mark_secrets, self._marking, args)

    @cached_property
    def _marking(self) -> list[dict[str, Any]]:
        """The schemas that say what is secret. The one that LangChain shows may lack the marks."""
        return [self._tool.parameters] if self._model is None else schemas_of(self._model)

    @cached_property
    def _tool(self) -> Tool:
        if isinstance(self.source, Tool):
            return self.source
        from moot.tools.langchain import from_langchain

        return from_langchain(self.source)

    @cached_property
    def _injected(self) -> set[str]:
        """The arguments that LangGraph gives, and the model does not."""
        whole, shown = (getattr(self.source, n) for n in ("args_schema", "tool_call_schema"))
        return set(whole.model_fields) - set(getattr(shown, "model_fields", {}))

    @cached_property
    def _model(self) -> type[BaseModel] | None:
        """The tool's own model, validators and all."""
        whole = getattr(self.source, "args_schema", None)
        if not (isinstance(whole, type) and issubclass(whole, BaseModel)):
            return None
        hidden: dict[str, Any] = {name: (Any, Field(None)) for name in self._injected}
        return create_model(whole.__name__, __base__=whole, **hidden) if hidden else whole


class Schemas:
    """Of the tools that were given in advance, and of those that an adapter has met since."""

    def __init__(self, constitution: Constitution, tools: Iterable[Any] | None) -> None:
        self.by_name: dict[str, Schema] = {}
        self.declared: frozenset[str] | None = None
        self._constitution, self._checked = constitution, set[frozenset[str]]()
        self.candidate: Constitution | None = None
        self._misfit = ""
        """Why no call can be reviewed, since the tools changed."""
        if tools is not None:
            self.declare(tools)

    def declare(self, tools: Iterable[Any]) -> None:
        """These are all the tools now. Raises InputError, and then admits no call."""
        self._misfit = "The tools have changed, and the constitution does not fit them."
        self.declared = None
        self._checked.clear()
        self.by_name = read_schemas(tools)
        self.declared = frozenset(self.by_name)
        self.check_names(())
        self._misfit = ""

    def follow(self, constitution: Constitution) -> None:
        """It is in force now, and names no tool that is unknown."""
        if constitution is not self._constitution:
            self._constitution = constitution
            if self.declared is not None and REPLY not in self.declared:
                self._misfit = ""

    def unknown_in(self, constitution: Constitution) -> list[Problem]:
        """The tools that it names, and that an agent which is known to this guard lacks."""
        agents = {*self._checked, *([] if self.declared is None else [self.declared])}
        found = (p for names in agents for p in constitution.unknown_tools(names, "the agent"))
        return list(dict.fromkeys(found))

    def check_names(self, tools: Iterable[str], *, raising: bool = True) -> None:
        """A regulation on a tool that does not exist would never fire. Raises InputError."""
        if (names := frozenset([*tools, *(self.declared or ())])) in self._checked:
            return
        problems: list[Any] = self._constitution.unknown_tools(names, "the agent")
        if REPLY in names:
            problems.append(f"'{REPLY}' is a constitution's name for the answer. Rename that tool.")
        if problems and raising:
            raise InputError(*problems)
        if problems:
            log.error("%s", InputError(*problems))
        if self.candidate and (unknown := self.candidate.unknown_tools(names, "the agent")):
            log.error("A part of the candidate can never apply.\n%s", InputError(*unknown))
        self._checked.add(names)

    def learn(self, tools: Iterable[object]) -> None:
        for tool in filter(_is_langchains, tools):
            self.of(tool)

    def of(self, tool: "BaseTool") -> Schema:
        schema = self.by_name.get(tool.name)
        if schema is None or schema.source is not tool:
            schema = self.by_name[tool.name] = Schema(tool)
        return schema

    def admit(self, step: Step, schema: Schema | None, *, closed: bool) -> tuple[Args, Args]:
        """As `Schema.admit`. `closed` says that every tool has a schema."""
        if self._misfit:
            raise InvalidCall(self._misfit)
        if schema:
            return schema.admit(step.args)
        if step.tool == REPLY and not step.id:
            validate_call({}, REPLY, step.args)
        elif step.tool == REPLY:  # it would escape the rules for tools, and count as said
            raise InvalidCall(NOT_A_TOOL)
        elif closed:
            hint = suggest(step.tool, self.by_name)
            raise InvalidCall(f"There is no tool called '{step.tool}'. {hint}")
        return step.args, step.args

    def with_secrets(self, step: Step) -> Step:
        """For a call that has not been admitted, so that its secrets stay out of logs too."""
        with suppress(InputError, TypeError, ValueError):  # not every tool has a JSON Schema
            if schema := self.by_name.get(step.tool):
                return step.but(args=schema.with_secrets(step.args))
        return step

    def validate(self, step: Step) -> Args:
        closed = self.declared is not None
        return self.admit(step, self.by_name.get(step.tool), closed=closed)[0]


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
    from moot.tools.definitions import definitions_in, is_tool_list

    data = as_dict(tools)
    if not isinstance(data, Iterable) or isinstance(data, str):
        raise InputError(f"The guard's `tools` must be a list of tools, not {data!r:.60}.")
    if not isinstance(data, Mapping):
        return tools
    try:
        return definitions_in(data) if is_tool_list(data) else data.values()
    except ValueError as error:
        raise InputError(f"The guard's `tools` {error}.") from None


def _source(given: Any) -> "BaseTool | Tool":
    if isinstance(given, Tool) or _is_langchains(given):
        return given
    if callable(given):
        from langchain_core.tools import tool

        made: BaseTool = tool(given)
        return made
    from moot.tools.definitions import read_tools

    (read,) = read_tools([as_dict(given)]).values()
    return read


def _is_langchains(tool: object) -> TypeGuard["BaseTool"]:
    return hasattr(type(tool), "tool_call_schema")
