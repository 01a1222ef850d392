"""The converted network, with the keys and values of what it has read kept for reuse."""

import json
import math
import mmap
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from threading import Event

import numpy as np
from numpy.typing import NDArray

from moot.models.embedded.checkpoint import Shape
from moot.models.embedded.runtime import open_session

Floats = NDArray[np.float32]

# With the default model's 2 GB of weights, these keep the process under 5 GB.
_CONTEXT_BYTES = 1536 * 2**20
_SHELF_BYTES = 768 * 2**20
_MIN_CONTEXT = 4096
# Tokens read in one pass, which is how long a cancellation may have to wait.
_CHUNK = 64
_BLOCK = 16


class Network:
    """Not thread-safe.

    One buffer holds the keys and values of the latest sequence, so going back to a prefix of it
    is free. What that overwrites is first shelved in blocks, so that episodes which take turns,
    or share a long opening, copy their past back instead of computing it again.
    """

    def __init__(self, folder: Path) -> None:
        self.shape = shape = Shape(**json.loads((folder / "shape.json").read_bytes()))
        token_bytes = 2 * shape.layers * shape.kv_heads * shape.head_size * 4
        self.context = min(shape.positions, max(_MIN_CONTEXT, _CONTEXT_BYTES // token_bytes))
        self._embeddings = np.load(folder / "embeddings.npy", mmap_mode="r")
        self._session = open_session(folder / "model.onnx")
        self._past = _lazy_zeros(2 * shape.layers, 1, shape.kv_heads, self.context, shape.head_size)
        self._tokens: list[int] = []
        self._shelf: OrderedDict[tuple[int, ...], Floats] = OrderedDict()
        self._shelf_blocks = _SHELF_BYTES // (token_bytes * _BLOCK)
        self._binding = self._session.io_binding()
        self._binding.bind_output("logits")
        for n, slot in enumerate(self._past):
            place = ("cpu", 0, np.float32, slot.shape, slot.ctypes.data)
            self._binding.bind_input(f"past.{n}", *place)
            self._binding.bind_output(f"present.{n}", *place)

    def recall(self, tokens: Sequence[int]) -> int:
        """Makes ready the longest prefix of `tokens` that was read before; returns its length."""
        kept = shared_length(self._tokens, tokens)
        ends = range(kept - kept % _BLOCK + _BLOCK, max(len(tokens), len(self._tokens)) + 1, _BLOCK)
        found = []
        for end in ends:
            if end > len(tokens) or (block := self._shelf.pop(tuple(tokens[:end]), None)) is None:
                break
            found.append((end, block))
        # A block is of no use without those before it, so later blocks are evicted first.
        for end in reversed([end for end in ends if end <= len(self._tokens)]):
            self._shelf[tuple(self._tokens[:end])] = self._block(end).copy()
            if len(self._shelf) > self._shelf_blocks:
                self._shelf.popitem(last=False)
        self._tokens = list(tokens[:kept])
        for end, block in found:
            self._block(end)[:] = block
            self._tokens = list(tokens[:end])
        return len(self._tokens)

    def logits(self, tokens: Sequence[int], count: int, stop: Event) -> Floats:
        """The scores for the token after each of the last `count` of `tokens`."""
        # A lone token takes another attention kernel, which rounds differently. Reading at least
        # two keeps the scores the same whatever was cached or guessed.
        last = max(count, 2)
        del self._tokens[min(shared_length(self._tokens, tokens), len(tokens) - last) :]
        while len(tokens) - len(self._tokens) >= _CHUNK + last:
            self._read(tokens[len(self._tokens) :][:_CHUNK], 1, stop)
        return self._read(tokens[len(self._tokens) :], count, stop)

    def _read(self, new: Sequence[int], count: int, stop: Event) -> Floats:
        if stop.is_set():
            raise CancelledError
        inputs = {
            "embeddings": self._embeddings[list(new)].astype(np.float32)[None],
            "total": np.array([len(self._tokens) + len(new)], np.int32),
            "first": np.array([len(new) - count], np.int64),
        }
        for name, array in inputs.items():
            self._binding.bind_cpu_input(name, array)
        logits = np.empty((count, self.shape.vocabulary), np.float32)
        self._binding.bind_output(
            "logits", "cpu", 0, np.float32, (1, *logits.shape), logits.ctypes.data
        )
        self._session.run_with_iobinding(self._binding)
        self._tokens += new
        return logits

    def _block(self, end: int) -> Floats:
        return self._past[..., end - _BLOCK : end, :]


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def _lazy_zeros(*shape: int) -> Floats:
    """Zeros that take memory only as they are written; numpy's huge pages would take it all."""
    return np.frombuffer(mmap.mmap(-1, math.prod(shape) * 4), np.float32).reshape(shape)
