"""A chat model as moot holds it, and the ways in which it is handed tools."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable, RunnableBinding, RunnableSequence

from moot.files.json import digest
from moot.models.embedded.chat import EmbeddedChatModel
from moot.models.faults import status_of
from moot.models.langchain_private import is_listened_to, reply_without_callbacks

Bound = Runnable[LanguageModelInput, AIMessage]

# The ways to ask for a structured answer, strongest first, and how a server refuses each.
_WAYS = {
    "native": re.compile("output_(config|format)|schema", re.IGNORECASE),
    "required": re.compile("tool.?choice|not support.{0,20}(tool|function)", re.IGNORECASE),
    "offered": re.compile("tool.?choice|not support.{0,20}(tool|function)", re.IGNORECASE),
    "written": None,
}


@dataclass(frozen=True, eq=False)
class Toolset:
    """Tools in OpenAI's format."""

    specs: Sequence[dict[str, Any]] = ()
    is_form: bool = False
    """Its one tool is the form of a structured answer."""
    others: Collection[str] = ()
    """The names of tools that can be called, though they are not offered."""
    is_answer: Callable[[str], bool] | None = None
    """Tells the JSON that was asked for as the final answer from a call written as text."""

    @cached_property
    def hash(self) -> str:
        return digest([self.specs, self.is_form])

    @cached_property
    def names(self) -> list[str]:
        return [spec["function"]["name"] for spec in self.specs if "function" in spec]


@dataclass(eq=False)
class Model:
    name: str
    identity: dict[str, Any]
    """All that shapes its replies, and no credential."""
    make: Callable[[], BaseChatModel]
    timeout: float | None
    _bound: dict[tuple[str, str], Bound] = field(default_factory=dict)
    _refused_ways: set[str] = field(default_factory=set)
    written: dict[str, Any] = field(default_factory=dict)
    """Its settings in the clear, as a study would give them."""

    @cached_property
    def chat(self) -> BaseChatModel:
        return self.make()

    @cached_property
    def hash(self) -> str:
        return digest(self.identity)

    @property
    def embedded(self) -> bool:
        return "fingerprint" in self.identity

    @cached_property
    def spec(self) -> str:
        """Whose model it is, as PROVIDER:NAME, even if a study has given it another name."""
        if self.embedded and self.name.partition(":")[0] != "local":
            return f"local:{self.identity['model_name']}"
        model = str(self.identity.get("model"))
        return model if re.match(r"\w+:", model) else self.name

    def prepare(self) -> None:
        """Import, download and load, before any clock runs. Raises InputError."""
        if isinstance(self.chat, EmbeddedChatModel):
            self.chat.load()

    async def reply_to(self, prompt: Sequence[BaseMessage], tools: Toolset) -> AIMessage:
        """LangChain describes each call for its callbacks, even when there are none. That is
        skipped where it is known to change nothing: it also rewrites blocks of files and images."""
        chat, bound = self.chat, self.using(tools)
        if (
            getattr(type(chat), "can_skip_callbacks", False)
            and all(isinstance(message.content, str) for message in prompt)
            and not is_listened_to(chat)
        ):
            settings = bound.kwargs if isinstance(bound, RunnableBinding) else {}
            return await reply_without_callbacks(chat, prompt, **settings)
        return await bound.ainvoke(prompt)

    def using(self, tools: Toolset) -> Bound:
        if not tools.specs:
            return self.chat
        key = tools.hash, self.way_to_ask(tools)
        if key not in self._bound:
            self._bound[key] = self._bind(list(tools.specs), key[1])
        return self._bound[key]

    def way_to_ask(self, tools: Toolset) -> str:
        """The strongest way that is not known to be refused. Claude is never forced to call a
        tool, since its current models, and all of them when they think, refuse that."""
        if not tools.is_form:
            return "offered"
        ruled_out = set(self._refused_ways)
        if re.search("anthropic|claude", str(self.identity.get("model")), re.IGNORECASE):
            ruled_out.add("required")
        native = self.spec.startswith("anthropic:") and self.chat.profile
        if not (native and native.get("structured_output") and _is_closed(tools.specs[0])):
            ruled_out.add("native")
        return next(way for way in _WAYS if way not in ruled_out)

    def gives_up_way(self, tools: Toolset, way: str, error: Exception) -> bool:
        """Whether the error refuses this way of asking for a form. If so, a weaker one is next."""
        refusal = _WAYS[way] if tools.is_form else None
        by_the_client = isinstance(error, ValueError) and status_of(error) is None
        bad_request = by_the_client or status_of(error) in (400, 404, 422, 500)
        if refused := bool(refusal and bad_request and refusal.search(str(error))):
            self._refused_ways.add(way)
        return refused

    def _bind(self, specs: list[dict[str, Any]], way: str) -> Bound:
        if way == "native":
            form = specs[0]["function"]
            schema = {"title": form["name"]} | form["parameters"]  # LangChain needs the title
            chain = self.chat.with_structured_output(schema, method="json_schema")
            assert isinstance(chain, RunnableSequence)
            return chain.first  # without LangChain's parser, which would lose the usage
        if way == "required":
            return self.chat.bind_tools(specs, tool_choice="any")
        return self.chat.bind_tools(specs) if way == "offered" else self.chat


def _is_closed(spec: dict[str, Any]) -> bool:
    """Native structured output takes only typed values, and objects with no keys of their own."""

    def closed(schema: Any) -> bool:
        match schema:
            case {"type": "object", "properties": dict(fields), "additionalProperties": False}:
                return all(map(closed, fields.values()))
            case {"type": "array", "items": items}:
                return closed(items)
            case {"type": "string" | "integer" | "number" | "boolean"}:
                return True
        return False

    return closed(spec["function"]["parameters"])
