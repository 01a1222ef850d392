"""A row of the configs sheet, resolved into a model, an embedder and a data set."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from moot.errors import InputError
from moot.files.json import digest
from moot.matrix.datasets import Dataset
from moot.matrix.index import embedder_identity
from moot.matrix.sheets import Config
from moot.models.model import Model
from moot.models.named import in_use
from moot.models.specs import SettingRefused, resolve

_TAKEN = {
    "local": {"temperature", "max_tokens", "seed"},
    "anthropic": {"temperature", "max_tokens", "top_p", "top_k", "stop"},
    "responses": {"temperature", "max_tokens", "top_p", "reasoning_effort"},
}
# The embedded model's own limit suits an agent's step, and would cut off a list of ten records.
_LOCAL_TOKENS = 1024
_OPENAI_EMBEDDINGS = "openai:text-embedding-3-small"


@dataclass(eq=False)
class Column:
    config: Config
    spec: str
    """The chat model's name, or for Embeddings the embedder's."""
    embedder: str
    data: Dataset | None
    nearest: int
    timeout: float
    label: str = ""
    notes: list[str] = field(default_factory=list)
    model: Model | None = None
    """None for Embeddings, and in a dry run for a model that lacks its key."""

    @property
    def data_hash(self) -> str | None:
        return self.data.hash if self.data else None

    @property
    def retrieves(self) -> bool:
        """Whether the nearest records are, or may be, looked up in an index."""
        config = self.config
        return config.executable == "Embeddings" or config.file_search or config.code_interpreter

    @cached_property
    def record(self) -> dict[str, Any]:
        """All that this column adds to what decides a response."""
        config, retrieval = self.config, embedder_identity(self.embedder) | {"n": self.nearest}
        return {
            "executable": config.executable,
            "model": self.model and self.model.identity,
            "file": config.file_name,
            "data": self.data_hash,
            "retrieval": retrieval if self.retrieves and self.data else None,
            "file_search": config.file_search,
            "vector_store": config.vector_store_id,
            "code_interpreter": config.code_interpreter,
        }

    @cached_property
    def hash(self) -> str:
        return digest(self.record)

    @cached_property
    def context(self) -> str:
        """What every cell's prompt holds of the data set."""
        if not self.data or self.config.executable != "Completion":
            return ""
        return f"The records of {self.config.file_name}, one to a line:\n{self.data.text}"


def tuned(
    spec: str, settings: dict[str, Any], timeout: float, *, responses: bool = False
) -> tuple[Model, list[str]]:
    """The model with the settings that it takes, and a note of those that it does not."""
    plain = resolve(spec, timeout)
    provider = plain.spec.partition(":")[0]
    taken = _TAKEN.get("responses" if responses else provider, set(settings))
    if provider == "openai" and not plain.identity["base_url"]:
        taken = taken - {"top_k"}
    while True:
        try:
            model = _with_settings(
                spec, plain, {k: settings[k] for k in settings if k in taken}, timeout, responses
            )
            _ = model.chat
            break
        except SettingRefused as refused:
            if refused.setting not in taken:
                raise
            taken = taken - {refused.setting}
    who = "The Responses API" if responses else plain.name
    left = ", ".join(key for key in settings if key not in taken)
    return model, [f"{who} does not take {left}."] if left else []


def _with_settings(
    spec: str, plain: Model, given: dict[str, Any], timeout: float, responses: bool
) -> Model:
    provider, _, name = plain.spec.partition(":")
    if plain.embedded and "max_tokens" not in plain.written:
        given.setdefault("max_tokens", _LOCAL_TOKENS)
    if (
        provider == "openai"
        and plain.identity["base_url"]
        and not responses
        and spec not in in_use()
    ):
        # The client would rename max_tokens to a word that some compatible servers ignore.
        raw = ["top_k"] if re.match(r"o\d|gpt-[5-9]", name) else ["top_k", "max_tokens"]
        given["extra_body"] = {key: given.pop(key) for key in raw if key in given} or None
    return resolve(spec, timeout, **given)


def embedder_for(config: Config, asked: str | None, *, overridden: bool) -> str:
    """A provider embeds a data set only where the command, or the sheet's own model, names it."""
    if asked or overridden or config.executable != "Embeddings":
        return _embedder_name(asked or "local")
    if "embed" in config.model.lower():
        return _embedder_name(config.model)
    return _OPENAI_EMBEDDINGS if re.match(r"(openai:)?(gpt-|o\d)", config.model) else "local"


def _embedder_name(name: str) -> str:
    if name.startswith("text-embedding-"):
        return f"openai:{name}"
    if name != "local" and not re.fullmatch(r"(?!local:)\w+:.+", name):
        raise InputError(f"'{name}' cannot be used for embeddings. Give local, or PROVIDER:NAME.")
    return name
