"""The models that a study names, each with its own server, key and settings.

While `using` is in effect, a name stands for its model wherever a model can be given.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl, urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator

from moot.errors import InputError, Problem, suggest
from moot.files.document import Document, Text
from moot.files.yaml import Place
from moot.secrets import keep_secret, without_credentials

MAX_BYTES = 1_000_000
SHORTEST_KEY = 8
"""Anything shorter is a placeholder such as EMPTY, and hiding it would hide ordinary words."""

_NAME = re.compile(r"\w[\w.+-]{0,79}")
_RESERVED = ("local", "recorded", "embeddings", "bm25")
_CREDENTIAL = re.compile(
    r"(^|[-_])(api_?key|key|(access|auth|api|session|bearer)[-_]?token|secret|password|"
    r"authorization|auth|cookie|credentials?|sig)$|^token$|^x-.*token$",
    re.IGNORECASE,
)
_NOT_CREDENTIALS = ("prompt_cache_key",)
_MOOTS_OWN = ("model", "messages", "input", "tools", "stream")
_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_USE_A_VARIABLE = "Put the key in a variable, in the environment or .env, and name that variable"


class Definition(BaseModel):
    """A model with its server and settings. Any other key is a setting of the provider's."""

    model_config = ConfigDict(extra="allow", strict=True, use_attribute_docstrings=True)

    model: Text
    """As --model takes it: openai:NAME, anthropic:NAME, local, or PROVIDER:NAME."""
    base_url: Text | None = None
    """Its server. It is sent no key but the one that api_key_env names."""
    api_key_env: Text | None = None
    """The name of the environment variable that holds its key."""
    api: Literal["chat", "responses"] | None = None
    """Which of OpenAI's APIs to use: chat completions, or responses."""
    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    """Seconds to wait for one call."""
    temperature: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    """The most that it may write in one call."""
    seed: int | None = None
    reasoning_effort: Text | None = None
    """Such as low, medium or high."""
    extra_body: dict[str, Any] | None = None
    """Added to each request as it is, for settings that only your server knows."""

    @field_validator("base_url")
    @classmethod
    def _is_a_plain_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if "@" in url or any(_CREDENTIAL.search(name) for name, _ in parse_qsl(parts.query)):
            raise ValueError(f"'base_url' holds a credential. {_USE_A_VARIABLE} in 'api_key_env'.")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("'base_url' must be a whole URL, such as http://localhost:8000/v1.")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _is_a_variable(cls, name: str | None) -> str | None:
        """The value is never shown, since it may be the key itself."""
        if name is None:
            return None
        jumbled = all(re.search(kind, name) for kind in ("[a-z]", "[A-Z]", r"\d"))
        long = len(name) >= (16 if jumbled else 24)
        like_a_key = long and name != name.upper() and name not in os.environ
        if like_a_key or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise ValueError(
                f"'api_key_env' takes a variable's name, such as VLLM_KEY. {_USE_A_VARIABLE} here."
            )
        return name

    @property
    def written(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)

    @property
    def settings(self) -> dict[str, Any]:
        """Those that shape its replies."""
        apart = {"model", "base_url", "api_key_env", "timeout"}
        return self.model_dump(exclude_none=True, exclude=apart)


@dataclass(frozen=True)
class Named:
    name: str
    definition: Definition
    document: Document

    def error(self, key: str, message: str) -> InputError:
        place = ("models", self.name, key)
        return InputError(self.document.problem(place, f"the model '{self.name}': {message}"))

    def refuse_rivals(self, settings: Mapping[str, Any]) -> None:
        """Of two values for one field of a request, one would be dropped without a word."""
        body = settings.get("extra_body") or {}
        for key in _MOOTS_OWN:
            if key in settings or key in body:
                where = key if key in settings else "extra_body"
                raise self.error(where, f"moot writes '{key}' in each request. Remove it.")
        for key in sorted(settings.keys() & body.keys()):
            raise self.error("extra_body", f"'{key}' is also under 'extra_body'. Give it once.")
        if len(limits := [key for key in _LIMITS if key in settings or key in body]) > 1:
            message = f"'{limits[0]}' and '{limits[1]}' are the same limit. Keep one."
            raise self.error(limits[0], message)


_in_use: ContextVar[Mapping[str, Named] | None] = ContextVar("named_models", default=None)


@contextmanager
def using(models: Mapping[str, Named]) -> Iterator[None]:
    token = _in_use.set(models)
    try:
        yield
    finally:
        _in_use.reset(token)


def in_use() -> Mapping[str, Named]:
    return _in_use.get() or {}


def read_study(path: str | Path) -> Document:
    if not isinstance(path, str | os.PathLike) or not str(path):
        raise InputError(f"`config` must be the path of a study's file, not {path!r:.60}.")
    document = Document.read(Path(path).expanduser(), MAX_BYTES)
    if not isinstance(document.parsed.value, dict):
        message = "is not a study, which is a map of keys such as 'models' and 'domain'."
        raise InputError(document.problem((), message))
    return document


def read_models(path: str | Path | None) -> Mapping[str, Named]:
    """Those of a study's file, or with no file those that are already in use."""
    return in_use() if path is None else models_in(read_study(path))


def models_in(document: Document) -> dict[str, Named]:
    """Raises InputError with every problem found. No client is made, and no key is needed."""
    written = document.parsed.value.get("models") or {}
    if not isinstance(written, dict):
        message = "'models' must be a map of names, such as small: {model: openai:NAME}."
        raise InputError(document.problem(("models",), message))
    found, problems = {}, list[Problem]()
    for name, value in written.items():
        try:
            found[name] = _named(
                name, {"model": value} if isinstance(value, str) else value, document
            )
        except InputError as error:
            problems += error.problems
    for named in found.values():
        model = named.definition.model
        if model != named.name and model in written and ":" not in model:
            message = f"'{model}' is another name in this study. Give the model, as PROVIDER:NAME."
            problems += named.error("model", message).problems
    if problems:
        raise InputError(*problems)
    return found


def beside(document: Document, path: str) -> str:
    """A path in a study, as it would be typed in the working folder."""
    if Path(path).expanduser().is_absolute():
        return path
    whole = Path(os.path.abspath(Path(document.file).parent / path))  # noqa: PTH100 (keeps links)
    return str(whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole)


def local_beside(document: Document, spec: str) -> str:
    """`local:` takes a repository's name or a folder, and only a folder is a path."""
    provider, _, source = spec.partition(":")
    if provider == "local" and source and Path(folder := beside(document, source)).is_dir():
        return spec if Path(folder) == Path(source) else f"local:{folder}"
    return spec


def _named(name: str, value: Any, document: Document) -> Named:
    place = ("models", name)
    if not isinstance(value, dict):
        message = f"the model '{name}' must be a map, such as {{model: openai:NAME}}."
        raise InputError(document.problem(place, message))
    if held := next(_credentials(value, place), None):
        message = f"'{held[-1]}' holds a credential, and a study is meant to be shared."
        raise InputError(document.problem(held, f"{message} {_USE_A_VARIABLE} in 'api_key_env'."))
    for key in value.keys() - Definition.model_fields.keys():
        if (hint := suggest(key, Definition.model_fields)).startswith("Did") and (
            "model" not in value
            or hint.split("'")[1] in ("base_url", "api_key_env", "timeout")
            or get_close_matches(key, Definition.model_fields, 1, 0.88)
        ):
            raise InputError(document.problem((*place, key), f"unknown key '{key}'. {hint}"))
    definition = document.validate(Definition, value, place)
    if name != definition.model and (name in _RESERVED or not _NAME.fullmatch(name)):
        message = f"'{name}' cannot name a model. Use a word of your own, with no colon or space."
        raise InputError(document.problem(place, message))
    definition.model = local_beside(document, definition.model)
    if len(key := os.environ.get(definition.api_key_env or "", "").strip()) >= SHORTEST_KEY:
        keep_secret(str(definition.api_key_env), key)
    named = Named(name, definition, document)
    named.refuse_rivals(definition.settings)
    return named


def _credentials(value: Any, place: Place) -> Iterator[Place]:
    """The places that hold one, going by the key's name or by the value."""
    if isinstance(value, dict):
        for key, item in value.items():
            if _CREDENTIAL.search(key) and key not in _NOT_CREDENTIALS:
                yield (*place, key)
            yield from _credentials(item, (*place, key))
    elif isinstance(value, list):
        for item in value:
            yield from _credentials(item, place)
    elif isinstance(value, str):
        spelt_as_one = re.match(r"(Bearer|Basic) \S{8,}$|sk-[\w-]{16,}$|\w+://[^/\s]*@", value)
        if spelt_as_one or (place[-1] != "model" and without_credentials(value) != value):
            yield place
