"""A data set's embeddings: worked out once, kept by content, and searched from the disk."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from langchain_core.embeddings import Embeddings
from numpy.typing import NDArray

from moot.concurrency import in_background
from moot.errors import InputError
from moot.files.json import digest
from moot.files.writing import replacing
from moot.jobs.progress import UNSEEN, Progress
from moot.matrix.datasets import ID, Dataset, Record, id_text
from moot.models import faults
from moot.models.embedded.embeddings import REPO, MiniLMEmbeddings
from moot.models.embedders import resolve_embedder
from moot.models.faults import ModelFailure
from moot.models.specs import base_url
from moot.secrets import redact

Vectors = NDArray[np.float32]

INDEXES = Path(".moot/indexes")
FORMAT = 1

_BATCH = 128
_CHARACTERS = 6000

log = logging.getLogger("moot")


def embedder_identity(spec: str) -> dict[str, object]:
    url = base_url("openai") if spec.startswith("openai:") else None
    name = REPO if spec == "local" else spec
    return {"model": name, "base_url": redact(url or ""), "index": FORMAT}


@dataclass(frozen=True)
class Index:
    records: list[Record]
    vectors: Vectors
    spec: str
    embedder: Embeddings

    async def nearest(self, query: str, n: int) -> list[tuple[Record, float]]:
        """The records most like the query, with their cosines. Raises ModelFailure."""
        embed = partial(
            _embed, self.spec, self.embedder, [query], self.vectors.shape[1], query=True
        )
        scores = self.vectors @ (await in_background(embed))[0]
        best = np.argsort(-scores, kind="stable")[:n]
        return [(self.records[at], round(float(scores[at]), 4)) for at in best]


async def open_index(data: Dataset, spec: str, progress: Progress = UNSEEN) -> Index:
    """Raises ModelFailure."""
    path = INDEXES / f"{digest([data.hash, embedder_identity(spec)])}.npy"
    try:
        embedder = await in_background(partial(_load, spec))
    except InputError as error:
        raise ModelFailure(f"{str(error).partition(' Give bm25')[0]} {_fix(spec)}") from None
    if (vectors := _saved(path, len(data.records))) is None:
        log.info("Indexing %s records of %s, once.", f"{len(data.records):,}", data.file)
        await _build(path, data, spec, embedder, progress)
        vectors = np.lib.format.open_memmap(path, "r")
    return Index(list(data.records.values()), vectors, spec, embedder)


def _load(spec: str) -> Embeddings:
    if isinstance(embedder := resolve_embedder(spec), MiniLMEmbeddings):
        embedder.load()
    return embedder


def _saved(path: Path, rows: int) -> Vectors | None:
    """A damaged index is as good as none. A mapped file can hold no pickle."""
    with suppress(OSError, ValueError, EOFError):
        vectors: Vectors = np.lib.format.open_memmap(path, "r")
        if vectors.ndim == 2 and len(vectors) == rows and vectors.dtype == np.float32:
            return vectors
    return None


async def _build(
    path: Path, data: Dataset, spec: str, embedder: Embeddings, progress: Progress
) -> None:
    """Each batch goes straight to the file, so only one is ever in memory."""
    texts, total, width = map(_describe, data.records.values()), len(data.records), 0
    with replacing(path) as file:
        progress.start(total, "records")
        while batch := list(islice(texts, _BATCH)):
            vectors = await in_background(partial(_embed, spec, embedder, batch, width))
            if not width:
                width = vectors.shape[1]
                header = {"descr": vectors.dtype.str, "fortran_order": False}
                np.lib.format.write_array_header_1_0(
                    file.buffer, header | {"shape": (total, width)}
                )
            file.buffer.write(vectors.tobytes())
            progress.advance(by=len(batch))


def _embed(
    spec: str, embedder: Embeddings, texts: list[str], width: int, *, query: bool = False
) -> Vectors:
    cut = [text[:_CHARACTERS] for text in texts]
    try:
        rows = [embedder.embed_query(cut[0])] if query else embedder.embed_documents(cut)
        vectors = np.array(rows, np.float32)
        if vectors.shape != (len(cut), width or len(rows[0])) or not np.isfinite(vectors).all():
            raise ValueError("the vectors do not fit the texts, or the index")
    except Exception as error:  # providers share no base class
        raise ModelFailure(f"{spec} failed: {faults.describe(error)}. {_fix(spec)}") from None
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / np.where(lengths, lengths, 1)).astype(np.float32)


def _describe(record: Record) -> str:
    fields = (f"{k}: {id_text(v)}" for k, v in record.items() if k != ID and v not in ("", None))
    return "; ".join(fields) or record[ID]


def _fix(spec: str) -> str:
    return f"--embeddings {'PROVIDER:NAME' if spec == 'local' else 'local'} is another way."
