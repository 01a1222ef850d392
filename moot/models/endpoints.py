"""Where a model's calls go, and with which key. The key is read only where a client is made."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from moot.errors import InputError
from moot.models.named import SHORTEST_KEY
from moot.secrets import keep_secret

NO_KEY = "none"
"""Ollama, vLLM and llama.cpp want no key, but the clients insist on one."""

_URLS = {
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
    "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"),
}
_KEYS = {"openai": ("OPENAI_API_KEY",), "anthropic": ("ANTHROPIC_API_KEY", "CLAUDE_API_KEY")}

_missing: ContextVar[list[str] | None] = ContextVar("missing_keys", default=None)


class MissingKey(InputError):
    pass


def base_url(provider: str) -> str | None:
    """The server that the environment names for all of a provider's models."""
    return next(filter(None, map(os.environ.get, _URLS.get(provider, ()))), None)


@contextmanager
def sending_nothing() -> Iterator[list[str]]:
    """For a dry run, which needs no key. Gives a list that fills with the missing ones."""
    token = _missing.set(missing := list[str]())
    try:
        yield missing
    finally:
        _missing.reset(token)


def missing_keys() -> list[str]:
    """What the dry run has found so far. Empty outside one."""
    return _missing.get() or []


def needed_to_run(check: Callable[[], None]) -> None:
    """A dry run reports what `check` raises, and goes on."""
    try:
        check()
    except InputError as error:
        if (missing := _missing.get()) is None:
            raise
        missing.append(str(error))


def is_dry_run() -> bool:
    return _missing.get() is not None


@dataclass(frozen=True)
class Endpoint:
    provider: str
    own_url: str | None = None
    own_variable: str | None = None

    @property
    def is_own(self) -> bool:
        return bool(self.own_url or self.own_variable)

    @property
    def url(self) -> str | None:
        return self.own_url or base_url(self.provider)

    @property
    def variable(self) -> str | None:
        """The one that holds its key. A server of its own never gets the provider's usual key."""
        if self.is_own:
            return self.own_variable
        usual = _KEYS.get(self.provider, ())
        return next((name for name in usual if os.environ.get(name, "").strip()), None)

    def key(self) -> str:
        """Raises MissingKey."""
        if key := os.environ.get(self.variable or "", "").strip():
            if self.own_variable and len(key) >= SHORTEST_KEY:
                keep_secret(self.own_variable, key)
            if not (key.isascii() and key.isprintable()):
                raise MissingKey(
                    f"{self.variable} holds a character that no key has, such as a line break. "
                    "Copy the key into it again."
                )
            return key
        if self.own_variable:
            message = f"{self.own_variable} is not set. Set it, in the environment or .env."
        elif self.own_url or (self.provider == "openai" and self.url):
            return NO_KEY
        else:
            names = " or ".join(_KEYS[self.provider])
            message = f"{self.provider} models need a key. Set {names}, in the environment or .env."
        if (missing := _missing.get()) is None:
            raise MissingKey(message)
        if message not in missing:
            missing.append(message)
        return NO_KEY
