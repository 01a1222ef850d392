"""A model's name, as the user gives it, turned into a chat model."""

import logging
import re
from difflib import get_close_matches
from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel

from moot.errors import InputError, suggest
from moot.files.json import digest
from moot.models.clients import (
    HOW_TO_NAME,
    SettingRefused,
    checked,
    client,
    for_a_compatible_server,
)
from moot.models.embedded.chat import DEFAULT_SOURCE, EmbeddedChatModel
from moot.models.endpoints import Endpoint, MissingKey, base_url, missing_keys
from moot.models.langchain_private import settings_of
from moot.models.model import Model
from moot.models.named import Definition, Named, in_use
from moot.secrets import redact

__all__ = ["TIMEOUT", "SettingRefused", "base_url", "resolve", "split"]

TIMEOUT = 120.0

_BARE = {"openai": r"gpt-|chatgpt-|o\d(-|$)|ft:gpt-", "anthropic": r"claude-"}
# The settings of a user's own client that are saved in the clear. None can hold a credential.
_SAFE_TO_SHOW = (
    *("temperature", "max_tokens", "max_output_tokens", "num_predict", "seed", "top_p", "top_k"),
    *("frequency_penalty", "presence_penalty", "reasoning_effort", "reasoning", "thinking"),
    *("verbosity", "stop", "stop_sequences"),
)
_PROVIDERS = {"ChatOpenAI": "openai", "ChatAnthropic": "anthropic", "ChatOllama": "ollama"}

log = logging.getLogger("moot")


def resolve(spec: str | BaseChatModel, timeout: float | None = TIMEOUT, **settings: Any) -> Model:
    """Raises InputError for a name that cannot be used, or a missing key. Sends nothing."""
    settings = {name: value for name, value in settings.items() if value is not None}
    if not isinstance(spec, str):
        chat = spec.model_copy(update=settings) if settings else spec
        return _given(checked(chat, type(chat).__name__, settings), timeout)
    if named := in_use().get(spec.strip()):
        return _named(named, timeout, settings)
    provider, name = split(spec.strip())
    if provider == "local":
        return _embedded(spec.strip(), settings)
    return _hosted(Endpoint(provider), name, timeout, settings, settings)


def split(spec: str) -> tuple[str, str]:
    """The provider, and its name for the model. Raises InputError."""
    for provider, pattern in _BARE.items():
        if re.match(pattern, spec):
            return provider, spec
    provider, _, name = spec.partition(":")
    if provider == "recorded":
        raise InputError(f"'{spec}' plays recorded runs, so it can only plan, in `moot run`.")
    if provider == "script":
        raise InputError(f"'{spec}' plays a reference plan, so it can only plan. {HOW_TO_NAME}")
    if not name and spec != "local":
        if in_use():
            raise InputError(f"The study names no model '{spec}'. {suggest(spec, in_use())}")
        raise InputError(f"'{spec}' does not say whose model it is. {HOW_TO_NAME}")
    return provider, name


def _embedded(spec: str, settings: dict[str, Any]) -> Model:
    for setting in settings.keys() - {"temperature", "seed", "max_tokens"}:
        raise SettingRefused(spec, setting)
    chat = EmbeddedChatModel(source=spec.partition(":")[2] or DEFAULT_SOURCE, **settings)
    model = _given(chat, None, spec)
    model.written = {"model": spec, **settings}
    return model


def _hosted(
    endpoint: Endpoint,
    name: str,
    timeout: float | None,
    settings: dict[str, Any],
    as_sent: dict[str, Any],
) -> Model:
    identity = {"model": f"{endpoint.provider}:{name}", **settings}
    if endpoint.provider in _BARE or endpoint.own_url:
        identity["base_url"] = redact(endpoint.url or "")
    if endpoint.provider in _BARE or endpoint.is_own:
        endpoint.key()
    written = identity | {"api_key_env": endpoint.variable}
    return Model(
        identity["model"],
        identity,
        partial(client, endpoint, name, timeout, as_sent),
        timeout,
        written={key: value for key, value in written.items() if value not in (None, "")},
    )


def _named(named: Named, timeout: float | None, asked: dict[str, Any]) -> Model:
    """Its client is made at once, so that whatever is wrong with it is placed in the study."""
    own, found_before = named.definition.settings, len(missing_keys())
    named.refuse_rivals(own | asked)
    try:
        model = _defined(named.definition, timeout, own | asked)
        _ = model.chat
    except MissingKey as error:
        raise named.error("api_key_env", str(error)) from None
    except SettingRefused as refused:
        if refused.setting in asked:
            raise
        raise named.error(refused.setting, _why_refused(refused, named.definition)) from None
    except InputError as error:
        raise named.error("model", str(error)) from None
    except Exception as error:  # a client trips over a setting of the wrong shape in its own way
        cause = redact(str(error)).strip().partition("\n")[0].rstrip(".")
        message = f"its client cannot be made: {cause}. Check its settings."
        raise named.error("model", message) from None
    missing = missing_keys()
    missing[found_before:] = [str(named.error("api_key_env", m)) for m in missing[found_before:]]
    for setting in sorted(own.keys() & asked.keys()):
        if own[setting] != asked[setting]:
            message = "%s runs with %s %s, in place of its own %s."
            log.warning(message, named.name, setting, asked[setting], own[setting])
    model.name = named.name
    model.written |= {"timeout": named.definition.timeout} if named.definition.timeout else {}
    return model


def _defined(definition: Definition, timeout: float | None, settings: dict[str, Any]) -> Model:
    provider, name = split(definition.model)
    endpoint = Endpoint(provider, definition.base_url, definition.api_key_env)
    if provider == "local":
        for key in definition.written.keys() & {"base_url", "api_key_env", "timeout"}:
            raise SettingRefused(definition.model, key)
        return _embedded(definition.model, settings)
    if "api" in settings and provider != "openai":
        raise SettingRefused(definition.model, "api")
    compatible = provider == "openai" and endpoint.url and "api.openai.com" not in endpoint.url
    as_sent = for_a_compatible_server(name, settings) if compatible else settings
    return _hosted(endpoint, name, definition.timeout or timeout, settings, as_sent)


def _why_refused(refused: SettingRefused, definition: Definition) -> str:
    setting = refused.setting
    cause = f"{refused.model} would refuse or drop this '{setting}'."
    if setting in Definition.model_fields:
        return f"{cause} Remove it."
    if close := get_close_matches(
        setting, {*Definition.model_fields, *_SAFE_TO_SHOW} - {setting}, 1, 0.8
    ):
        return f"{cause} Did you mean '{close[0]}'?"
    if definition.base_url:
        return f"{cause} Remove it, or put it under 'extra_body' if your server knows it."
    return f"{cause} Check its name and its value, or remove it."


def _given(chat: BaseChatModel, timeout: float | None, name: str = "") -> Model:
    if isinstance(chat, EmbeddedChatModel):
        # Its calls wait in one queue and end with its token limit, so it needs no timeout.
        identity, spec = dict(chat._identifying_params), f"local:{chat.source}"
        written = _in_the_clear(chat, spec)
        return Model(name or spec, identity, partial(_itself, chat), None, written=written)
    kind = type(chat).__name__
    model = getattr(chat, "model_name", None) or getattr(chat, "model", None)
    # Only a hash decides the key, since settings such as headers can hold a credential.
    described = re.sub(r" at 0x\w+", "", redact(settings_of(chat)))
    identity = {"model": f"{kind} {model}", "settings": digest(described)}
    written = _in_the_clear(chat, f"{_PROVIDERS.get(kind, kind)}:{model or kind}")
    if kind == "ChatOpenAI" and type(chat).__module__.startswith("langchain_openai"):
        from moot.models.openai_chat import OpenAIChat

        chat = OpenAIChat.like(chat)
    return Model(str(model or kind), identity, partial(_itself, chat), timeout, written=written)


def _in_the_clear(chat: BaseChatModel, spec: str) -> dict[str, Any]:
    written: dict[str, Any] = {"model": spec}
    for name in ("openai_api_base", "anthropic_api_url", "base_url"):
        if isinstance(url := getattr(chat, name, None), str) and url:
            written["base_url"] = redact(url).partition("?")[0]
    if getattr(chat, "use_responses_api", None):
        written["api"] = "responses"
    settings = {name: getattr(chat, name, None) for name in _SAFE_TO_SHOW}
    return written | {name: value for name, value in settings.items() if _is_plain(value)}


def _is_plain(value: object) -> bool:
    if isinstance(value, list | dict):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float) or (isinstance(value, str) and redact(value) == value)


def _itself(chat: BaseChatModel) -> BaseChatModel:
    return chat
