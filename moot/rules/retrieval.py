"""The regulations that bear most on a task and the steps taken so far."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import Protocol

from moot.records.trajectory import Trajectory
from moot.rules.constitution import Constitution, Regulation

TOP = 5
_RECENT_STEPS = 5
_STEP_CHARACTERS = 400
_STOP_WORDS = frozenset(
    re.split(
        " ",
        "a an and any are as at be by can do for from has have i if in is it its me my no not of "
        "on one or please s so that the their them then they this to was we what when with you "
        "your",
    )
)


class Embedder(Protocol):
    """The part of LangChain's `Embeddings` that retrieval needs."""

    def embed_documents(self, texts: list[str]) -> list[list[float]]: ...
    def embed_query(self, text: str) -> list[float]: ...


class Retriever:
    """An index of one loaded constitution. It is never saved, so it cannot go stale."""

    def __init__(
        self, constitution: Constitution, tools: Mapping[str, str], embedder: Embedder | None = None
    ) -> None:
        """`tools` maps names to descriptions, which link a request to the regulations on a tool."""
        self.embedder = embedder
        self.name = "bm25" if embedder is None else _name_of(embedder)
        self.regulations = [
            r for r in constitution.regulations if any(map(r.covers, [*tools, "reply"]))
        ]
        texts = [_describe(regulation, tools) for regulation in self.regulations]
        self.index = Index(texts, embedder)

    def retrieve(self, trajectory: Trajectory) -> list[Regulation]:
        """The best five, most relevant first."""
        return [self.regulations[n] for n in self.index.ranked(query_for(trajectory))[:TOP]]


class Index:
    """Texts ranked by BM25, or by an embedder's vectors."""

    def __init__(self, texts: list[str], embedder: Embedder | None = None) -> None:
        self._scorer = _Vectors(texts, embedder) if embedder and texts else _Bm25(texts)

    def ranked(self, query: str) -> list[int]:
        scores = self._scorer.scores(query)
        return sorted(range(len(scores)), key=lambda n: -scores[n])


def query_for(trajectory: Trajectory) -> str:
    """The task, and the latest steps."""
    steps = trajectory.steps[-_RECENT_STEPS:]
    latest = (f"{step.call} {step.text}"[:_STEP_CHARACTERS] for step in steps)
    return "\n".join([*(said.text for said in trajectory.user), *latest])


def _name_of(embedder: Embedder) -> str:
    model = getattr(embedder, "model", None) or getattr(embedder, "model_name", "")
    return f"{type(embedder).__name__} {model}".strip()


def _describe(regulation: Regulation, tools: Mapping[str, str]) -> str:
    named = [name for name in tools if regulation.tools and regulation.covers(name)]
    described = (f"{name}: {tools[name]}" for name in named)
    return " ".join([regulation.text, *regulation.asked, *described])


class _Bm25:
    def __init__(self, texts: list[str], k1: float = 1.2, b: float = 0.75) -> None:
        documents = [Counter(_terms(text)) for text in texts]
        mean = sum(d.total() for d in documents) / max(len(documents), 1) or 1
        spread = Counter(term for document in documents for term in document)
        self.weights = [
            {
                term: math.log(1 + (len(texts) - spread[term] + 0.5) / (spread[term] + 0.5))
                * (n * (k1 + 1) / (n + k1 * (1 - b + b * document.total() / mean)))
                for term, n in document.items()
            }
            for document in documents
        ]

    def scores(self, query: str) -> list[float]:
        terms = set(_terms(query))
        return [math.fsum(w[term] for term in terms & w.keys()) for w in self.weights]


class _Vectors:
    def __init__(self, texts: list[str], embedder: Embedder) -> None:
        self.embedder = embedder
        self.vectors = [_unit(vector) for vector in embedder.embed_documents(texts)]

    def scores(self, query: str) -> list[float]:
        wanted = self.embedder.embed_query(query)
        return [sum(a * b for a, b in zip(v, wanted, strict=True)) for v in self.vectors]


def _unit(vector: list[float]) -> list[float]:
    length = math.hypot(*vector) or 1
    return [x / length for x in vector]


def _terms(text: str) -> list[str]:
    """Words, split at underscores and capitals, and cut to five letters in place of stemming."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return [_stem(word) for word in words if word not in _STOP_WORDS]


@lru_cache(maxsize=8192)
def _stem(word: str) -> str:
    return re.sub(r"(ing|ed|es|e|s)$", "", word)[:5] or word
