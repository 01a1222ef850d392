"""Each provider's client, made so that a setting either reaches the server or is refused."""

import re
import warnings
from collections.abc import Collection
from inspect import signature
from typing import Any

from langchain_core.language_models import BaseChatModel
from pydantic import AliasChoices, ValidationError
from pydantic.alias_generators import to_snake

from moot.errors import InputError
from moot.models.endpoints import Endpoint
from moot.models.sdk_private import isolate_anthropic, isolate_openai
from moot.secrets import redact

HOW_TO_NAME = (
    "Name a model as local, local:REPO_OR_FOLDER, openai:NAME (with OPENAI_BASE_URL for a "
    "compatible server), anthropic:NAME, or PROVIDER:NAME for another LangChain provider."
)
# These clients would retry in silence, so that moot never learnt to slow down.
_NO_RETRIES: dict[str, dict[str, Any]] = {
    "google_genai": {"max_retries": 1},
    "bedrock_converse": {"max_retries": 0},
}
# What a setting may be called in a request.
_ON_THE_WIRE = {
    "max_tokens": ("max_completion_tokens", "max_output_tokens"),
    "max_completion_tokens": ("max_output_tokens",),
    "stop": ("stop_sequences",),
    "reasoning_effort": ("reasoning", "output_config"),
    "effort": ("output_config",),
    "verbosity": ("text",),
}
# These travel beside the request's own fields.
_ENVELOPE = ("extra_body", "default_headers", "default_query")
# OpenAI's client does not know these, and vLLM and llama.cpp do.
_OF_COMPATIBLE_SERVERS = ("top_k", "min_p", "repetition_penalty", "chat_template_kwargs")


class SettingRefused(InputError):
    """A model's client would refuse a setting, or would drop it without a word."""

    def __init__(self, model: str, setting: str) -> None:
        super().__init__(f"{model} does not take that {setting}. Leave it unset.")
        self.model, self.setting = model, setting
        self.args = (model, setting)


def client(
    endpoint: Endpoint, name: str, timeout: float | None, settings: dict[str, Any]
) -> BaseChatModel:
    """Raises InputError. Sends nothing."""
    make = {"openai": _openai, "anthropic": _anthropic}.get(endpoint.provider, _other)
    spec = f"{endpoint.provider}:{name}"
    try:
        with warnings.catch_warnings():  # of a setting that is then sent, or refused by name
            warnings.filterwarnings("ignore", "(?s).*model_kwargs")
            chat, settings = make(endpoint, name, timeout, dict(settings))
    except ValidationError as error:
        wrong = (str(part) for each in error.errors() for part in each["loc"][:1])
        raise SettingRefused(spec, next(wrong, "setting")) from None
    return checked(chat, spec, settings)


def for_a_compatible_server(name: str, settings: dict[str, Any]) -> dict[str, Any]:
    """OpenAI's client would rename max_tokens to a word that some other servers ignore."""
    from moot.models.openai_chat import needs_responses

    responses = settings.get("api", "responses" if needs_responses(name) else "chat") != "chat"
    renamed = responses or re.match(r"o\d|gpt-[5-9]", name)
    raw = [key for key in settings if key in _OF_COMPATIBLE_SERVERS]
    raw += ["max_tokens"] if "max_tokens" in settings and not renamed else []
    body = {key: settings[key] for key in raw} | settings.get("extra_body", {})
    rest = {key: value for key, value in settings.items() if key not in raw}
    return rest | {"extra_body": body} if body else rest


Made = tuple[BaseChatModel, dict[str, Any]]
"""A client, and the settings that its requests must hold."""


def _openai(endpoint: Endpoint, name: str, timeout: float | None, settings: dict[str, Any]) -> Made:
    from moot.models.openai_chat import RESPONSES, OpenAIChat, needs_responses

    api = settings.pop("api", "responses" if needs_responses(name) else "chat")
    options: dict[str, Any] = {"base_url": endpoint.url, "timeout": timeout, "max_retries": 0}
    options |= RESPONSES if api == "responses" else {"use_responses_api": False}
    options |= {"model": name, "api_key": endpoint.key()}
    _refuse_any_of(("model_name", "max_retries", "use_responses_api"), name, settings)
    chat = OpenAIChat(**options | settings)
    isolate_openai(endpoint, chat)
    return chat, settings


def _anthropic(
    endpoint: Endpoint, name: str, timeout: float | None, settings: dict[str, Any]
) -> Made:
    from langchain_anthropic import ChatAnthropic

    # The limit covers a model's thinking too. Claude 3 takes no more than 4,096.
    options: dict[str, Any] = {"max_tokens": 4096 if name.startswith("claude-3") else 16_384}
    options |= {"model": name, "timeout": timeout, "max_retries": 0, "api_key": endpoint.key()}
    options |= {"base_url": endpoint.url} if endpoint.url else {}
    options |= settings
    if body := options.pop("extra_body", None):
        options["model_kwargs"] = {"extra_body": body}
    if not endpoint.is_own:
        return ChatAnthropic(**options), settings
    # The client would take this from the environment, for any server.
    options |= dict.fromkeys({"anthropic_auth_token"} & ChatAnthropic.model_fields.keys())
    chat = ChatAnthropic(**options)
    isolate_anthropic(endpoint, chat)
    return chat, settings


def _other(endpoint: Endpoint, name: str, timeout: float | None, settings: dict[str, Any]) -> Made:
    from langchain.chat_models import init_chat_model

    provider, spec = endpoint.provider, f"{endpoint.provider}:{name}"
    own: dict[str, Any] = {"base_url": endpoint.own_url} if endpoint.own_url else {}
    if provider == "ollama":
        settings = {"num_predict" if k == "max_tokens" else k: v for k, v in settings.items()}
        if endpoint.is_own:
            own["client_kwargs"] = {"headers": {"authorization": f"Bearer {endpoint.key()}"}}
    elif endpoint.is_own:
        own["api_key"] = endpoint.key()
    try:
        options = _NO_RETRIES.get(provider, {}) | settings | own
        chat: BaseChatModel = init_chat_model(name, model_provider=provider, **options)
    except Exception as error:  # each provider raises its own errors for a missing key
        cause = redact(str(error)).strip().partition("\n")[0]
        raise InputError(f"'{spec}' cannot be used: {cause} {HOW_TO_NAME}") from None
    for option in own.keys() - fields_of(chat):
        raise SettingRefused(spec, "base_url" if endpoint.own_url else f"{option}_env")
    return chat, settings


def _refuse_any_of(ours: Collection[str], name: str, settings: dict[str, Any]) -> None:
    for setting in settings.keys() & set(ours):
        raise SettingRefused(f"openai:{name}", setting)


def fields_of(chat: BaseChatModel) -> set[str]:
    """The names by which its class takes settings."""
    names = set()
    for name, field in type(chat).model_fields.items():
        alias = field.validation_alias
        names |= {name, field.alias, *(alias.choices if isinstance(alias, AliasChoices) else ())}
    return {name for name in names if isinstance(name, str)}


def checked(chat: BaseChatModel, name: str, settings: dict[str, Any]) -> BaseChatModel:
    """The chat model, if each of the settings will reach the server. Raises SettingRefused."""
    if not settings:
        return chat
    sent = {*fields_of(chat), *(getattr(chat, "model_kwargs", None) or ())}
    if write_request := getattr(chat, "_get_request_payload", None):
        try:
            request = write_request("Hello.")
        except ValueError as error:
            raise SettingRefused(
                name, next((s for s in settings if s in str(error)), "setting")
            ) from None
        sent = sent.intersection(_ENVELOPE) | _sendable(chat, request)
        sent |= set(request.get("extra_body") or ())
    elif bedrock_request := getattr(chat, "_converse_params", None):
        with warnings.catch_warnings(action="ignore"):
            names = bedrock_request().get("inferenceConfig", {})
        sent -= {"temperature", "top_p", "max_tokens"} - set(map(to_snake, names))
    elif type(chat).__name__ == "ChatGoogleGenerativeAI":  # it keeps these, and never sends them
        sent = fields_of(chat)
    for setting in settings:
        if sent.isdisjoint([setting, *_ON_THE_WIRE.get(setting, ())]):
            raise SettingRefused(name, setting)
    return chat


def _sendable(chat: Any, request: dict[str, Any]) -> set[str]:
    """LangChain passes on any setting, and the provider's SDK then fails on one that it lacks."""
    if root := getattr(chat, "root_async_client", None):
        create = root.chat.completions.create if "messages" in request else root.responses.create
    elif type(chat).__name__ == "ChatAnthropic":
        create = chat._async_client.beta.messages.create
    else:
        return set(request)
    return request.keys() & signature(create).parameters.keys()
