"""Sentence embeddings from all-MiniLM-L6-v2, computed in this process."""

import json
from functools import cache
from threading import Lock
from typing import Any

from langchain_core.embeddings import Embeddings

from moot.errors import InputError
from moot.models.embedded.runtime import open_session, require

REPO = "Xenova/all-MiniLM-L6-v2"

_MAX_TOKENS = 256
_BATCH = 32
_loading = Lock()


class MiniLMEmbeddings(Embeddings):
    """Unit vectors of 384 numbers, from a text's first 256 tokens. The first use loads it."""

    def load(self) -> None:
        """Downloads and loads the model, where not yet done. Raises InputError."""
        _encoder()

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        # Texts of similar length are batched together, so that little is spent on padding.
        distinct = sorted(dict.fromkeys(texts), key=len)
        vectors: dict[str, list[float]] = {}
        for start in range(0, len(distinct), _BATCH):
            batch = distinct[start : start + _BATCH]
            vectors.update(zip(batch, _embed(batch), strict=True))
        return [list(vectors[text]) for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


def _embed(texts: list[str]) -> list[list[float]]:
    import numpy as np

    tokenizer, session = _encoder()
    # A lone surrogate cannot be encoded, and becomes a question mark.
    rows = [tokenizer.encode(text.encode(errors="replace").decode()).ids for text in texts]
    width = max(map(len, rows))
    ids = np.array([[*row, *[0] * (width - len(row))] for row in rows], np.int64)
    mask = np.array([np.arange(width) < len(row) for row in rows], np.int64)
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    # The sum has the mean's direction, which is all that normalising keeps.
    pooled = (session.run(None, inputs)[0] * mask[..., None]).sum(axis=1)
    return list((pooled / np.linalg.norm(pooled, axis=1, keepdims=True)).tolist())


def _encoder() -> tuple[Any, Any]:
    with _loading:
        return _load()


@cache
def _load() -> tuple[Any, Any]:
    instead = "bm25 or PROVIDER:NAME where the command has a choice of retriever or embeddings"
    require("The local embedding model", ["onnxruntime", "tokenizers"], instead)
    from tokenizers import Tokenizer

    from moot.models.embedded.hub import fetch

    try:
        definition, model = fetch(REPO, ["tokenizer.json", "onnx/model.onnx"])
    except FileNotFoundError as error:
        raise InputError(f"{REPO}: the Hub lacks a file ({error}). Check HF_ENDPOINT.") from error
    try:
        # Set in the definition, because tokenizers 0.23 and 1 have different methods for these.
        settings = json.loads(definition.read_bytes()) | {"padding": None}
        settings["truncation"]["max_length"] = _MAX_TOKENS
        tokenizer, session = Tokenizer.from_str(json.dumps(settings)), open_session(model)
    # Both libraries' errors derive from Exception alone.
    except Exception as error:
        raise InputError(
            f"{definition.parents[2]}: the downloaded copy of {REPO} does not load ({error}). "
            "Delete this folder to have it downloaded again."
        ) from error
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer, session
