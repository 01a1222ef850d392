"""An embedding model's name, as the user gives it, turned into LangChain embeddings."""

from typing import Any

from langchain_core.embeddings import Embeddings

from moot.errors import InputError
from moot.secrets import redact


def resolve_embedder(spec: str) -> Embeddings:
    if spec in ("embeddings", "local"):
        from moot.models.embedded.embeddings import MiniLMEmbeddings

        return MiniLMEmbeddings()
    from langchain.embeddings import init_embeddings

    # OpenAI's client would otherwise send token numbers, which compatible servers cannot read.
    settings: dict[str, Any] = {"check_embedding_ctx_length": False, "timeout": 120}
    try:
        embeddings = init_embeddings(spec, **settings if spec.startswith("openai:") else {})
        embeddings.embed_query("test")
    except Exception as error:  # each provider raises its own errors
        cause = redact(str(error)).strip().partition("\n")[0]
        raise InputError(
            f"'{spec}' cannot be used for embeddings: {cause} "
            "Give bm25, embeddings (which is local), or PROVIDER:NAME."
        ) from None
    return embeddings
