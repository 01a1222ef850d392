"""A model's name, as the user gives it, turned into a chat model."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableBinding

from moot.errors import InputError
from moot.models.embedded.chat import DEFAULT_SOURCE, EmbeddedChatModel
from moot.reading.json import digest
from moot.secrets import redact

TIMEOUT = 120.0

_BARE = {"openai": r"gpt-|chatgpt-|o\d(-|$)|ft:gpt-", "anthropic": r"claude-"}
_HOW_TO_NAME = (
    "Name a model as local, local:REPO_OR_FOLDER, openai:NAME (with OPENAI_BASE_URL for a "
    "compatible server), anthropic:NAME, or PROVIDER:NAME for another LangChain provider."
)


@dataclass(frozen=True, eq=False)
class Toolset:
    """Tools in OpenAI's format, and the one that the model must call, if any."""

    specs: Sequence[dict[str, Any]] = ()
    forced: str | None = None

    @cached_property
    def hash(self) -> str:
        return digest([self.specs, self.forced])


@dataclass(eq=False)
class Model:
    name: str
    identity: dict[str, Any]
    """All that shapes its replies, and no credential."""
    make: Callable[[], BaseChatModel]
    timeout: float | None
    _bound: dict[str, Runnable[LanguageModelInput, AIMessage]] = field(default_factory=dict)

    @cached_property
    def chat(self) -> BaseChatModel:
        return self.make()

    @cached_property
    def hash(self) -> str:
        return digest(self.identity)

    @property
    def embedded(self) -> bool:
        return "fingerprint" in self.identity

    def prepare(self) -> None:
        """Import, download and load, before any clock runs. Raises InputError."""
        if isinstance(self.chat, EmbeddedChatModel):
            self.chat.load()

    def using(self, tools: Toolset) -> Runnable[LanguageModelInput, AIMessage]:
        if not tools.specs:
            return self.chat
        if tools.hash not in self._bound:
            forced: dict[str, Any] = {"tool_choice": tools.forced} if tools.forced else {}
            bound = self.chat.bind_tools(list(tools.specs), **forced)
            self._bound[tools.hash] = _unwalked(self.chat, bound)
        return self._bound[tools.hash]


def _unwalked(
    chat: BaseChatModel, bound: Runnable[LanguageModelInput, AIMessage]
) -> Runnable[LanguageModelInput, AIMessage]:
    """OpenAI's client walks every tool's schema on every call, except within `extra_body`. The
    request on the wire is the same."""
    settings = vars(chat)
    plain = settings.get("use_responses_api") is False and not settings.get("extra_body")
    if not (plain and isinstance(bound, RunnableBinding)):
        return bound
    options = dict(bound.kwargs)
    return chat.bind(extra_body={"tools": options.pop("tools")}, **options)


def resolve(spec: str | BaseChatModel, timeout: float = TIMEOUT, **settings: Any) -> Model:
    """Raises InputError for a name that cannot be used, or a missing key. Sends nothing."""
    if not isinstance(spec, str):
        return _given(spec, timeout)
    settings = {name: value for name, value in settings.items() if value is not None}
    provider, name = _split(spec.strip())
    if provider == "local":
        chat = EmbeddedChatModel(source=name or DEFAULT_SOURCE, **settings)
        return _given(chat, timeout, spec.strip())
    identity = {"model": f"{provider}:{name}", **settings}
    make = {"openai": _openai, "anthropic": _anthropic}.get(provider, partial(_other, provider))
    if provider in _BARE:
        identity["base_url"] = redact(base_url(provider) or "")
        _key(provider)
    return Model(identity["model"], identity, partial(make, name, timeout, settings), timeout)


def base_url(provider: str) -> str | None:
    names = {
        "openai": ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"),
    }
    return next(filter(None, map(os.environ.get, names[provider])), None)


def _split(spec: str) -> tuple[str, str]:
    for provider, pattern in _BARE.items():
        if re.match(pattern, spec):
            return provider, spec
    provider, _, name = spec.partition(":")
    if provider == "script":
        raise InputError(f"'{spec}' plays a reference plan, so it can only plan. {_HOW_TO_NAME}")
    if not name and spec != "local":
        raise InputError(f"'{spec}' does not say whose model it is. {_HOW_TO_NAME}")
    return provider, name


def _given(chat: BaseChatModel, timeout: float, name: str = "") -> Model:
    if isinstance(chat, EmbeddedChatModel):
        # Its calls wait in one queue and end with its token limit, so a clock would only misfire.
        identity = dict(chat._identifying_params)
        return Model(name or f"local:{chat.source}", identity, partial(_itself, chat), None)
    model = getattr(chat, "model_name", None) or getattr(chat, "model", None)
    # Only a hash is kept, since settings such as headers can hold a credential.
    described = re.sub(
        r" at 0x\w+", "", redact(f"{chat._get_llm_string()} {chat._identifying_params}")
    )
    identity = {"model": f"{type(chat).__name__} {model}", "settings": digest(described)}
    return Model(str(model or type(chat).__name__), identity, partial(_itself, chat), timeout)


def _itself(chat: BaseChatModel) -> BaseChatModel:
    return chat


def _key(provider: str) -> str:
    names = {"openai": ["OPENAI_API_KEY"], "anthropic": ["ANTHROPIC_API_KEY", "CLAUDE_API_KEY"]}
    for name in names[provider]:
        if key := os.environ.get(name, "").strip():
            return key
    if provider == "openai" and base_url(provider):
        return "none"  # Ollama, vLLM and llama.cpp want no key, but the client insists on one
    variables = " or ".join(names[provider])
    raise InputError(f"{provider} models need a key. Set {variables}, in the environment or .env.")


def _openai(name: str, timeout: float, settings: dict[str, Any]) -> BaseChatModel:
    from langchain_openai import ChatOpenAI

    if url := base_url("openai"):
        settings = settings | {"base_url": url, "use_responses_api": False}
    return ChatOpenAI(
        model=name, api_key=_key("openai"), timeout=timeout, max_retries=0, **settings
    )


def _anthropic(name: str, timeout: float, settings: dict[str, Any]) -> BaseChatModel:
    from langchain_anthropic import ChatAnthropic

    settings = {"max_tokens": 4096, "model": name, "timeout": timeout} | settings
    if url := base_url("anthropic"):
        settings["base_url"] = url
    return ChatAnthropic(api_key=_key("anthropic"), max_retries=0, **settings)


def _other(provider: str, name: str, timeout: float, settings: dict[str, Any]) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    try:
        chat: BaseChatModel = init_chat_model(name, model_provider=provider, **settings)
    except Exception as error:  # each provider raises its own errors for a missing key
        cause = redact(str(error)).strip().partition("\n")[0]
        raise InputError(f"'{provider}:{name}' cannot be used: {cause} {_HOW_TO_NAME}") from None
    return chat
