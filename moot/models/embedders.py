"""An embedding model's name, as the user gives it, turned into LangChain embeddings."""

from typing import Any

from langchain_core.embeddings import DeterministicFakeEmbedding, Embeddings

from moot.errors import InputError
from moot.models.endpoints import Endpoint, MissingKey, is_dry_run
from moot.models.named import Named, in_use
from moot.models.sdk_private import isolate_openai
from moot.secrets import redact

_TIMEOUT = 120


def resolve_embedder(spec: str) -> Embeddings:
    if named := in_use().get(spec):
        return _named(named)
    if spec in ("embeddings", "local"):
        from moot.models.embedded.embeddings import MiniLMEmbeddings

        return _unused_in_a_dry_run(MiniLMEmbeddings())
    dry = is_dry_run() and spec.startswith("openai:")
    return _hosted(spec, {"api_key": Endpoint("openai").key()} if dry else {})


def _named(named: Named) -> Embeddings:
    definition = named.definition
    if not definition.model.startswith("openai:"):
        raise named.error("model", "for embeddings, give openai:NAME, with a 'base_url' if needed.")
    for setting in definition.settings:
        raise named.error(setting, f"embeddings take no '{setting}'. Remove it.")
    endpoint = Endpoint("openai", definition.base_url, definition.api_key_env)
    try:
        own = {"base_url": endpoint.url, "api_key": endpoint.key()}
        timeout = definition.timeout or _TIMEOUT
        return _hosted(definition.model, own | {"timeout": timeout}, endpoint)
    except InputError as error:
        key = "api_key_env" if isinstance(error, MissingKey) else "model"
        raise named.error(key, str(error)) from None


def _hosted(spec: str, own: dict[str, Any], endpoint: Endpoint | None = None) -> Embeddings:
    from langchain.embeddings import init_embeddings

    # OpenAI's client would otherwise send token numbers, which compatible servers cannot read.
    settings: dict[str, Any] = {"check_embedding_ctx_length": False, "timeout": _TIMEOUT} | own
    try:
        embeddings = init_embeddings(spec, **settings if spec.startswith("openai:") else {})
        if endpoint:
            isolate_openai(endpoint, embeddings)
        embeddings = _unused_in_a_dry_run(embeddings)
        embeddings.embed_query("test")
    except Exception as error:  # each provider raises its own errors
        cause = redact(str(error)).strip().partition("\n")[0]
        raise InputError(
            f"'{spec}' cannot be used for embeddings: {cause} "
            "Give bm25, embeddings (which is local), or PROVIDER:NAME."
        ) from None
    return embeddings


def _unused_in_a_dry_run(real: Embeddings) -> Embeddings:
    """There a stand-in has its class's name and its model, which are part of an episode's key."""
    if not is_dry_run():
        return real
    unused = DeterministicFakeEmbedding(size=2)
    members = {name: getattr(real, name, None) or "" for name in ("model", "model_name")}
    members |= {name: getattr(unused, name) for name in ("embed_documents", "embed_query")}
    stand_in: Embeddings = type(type(real).__name__, (), members)()
    return stand_in
