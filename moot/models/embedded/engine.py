"""Generating text under a grammar, with one engine for each model in a process."""

import re
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event, Lock
from typing import Literal

import numpy as np
from langchain_core.exceptions import ContextOverflowError
from llguidance import LLMatcher

from moot.errors import InputError
from moot.models.embedded.install import install
from moot.models.embedded.lookahead import Lookahead
from moot.models.embedded.network import Floats, Network
from moot.models.embedded.prompt import Turn
from moot.models.embedded.source import converted_folder
from moot.models.embedded.vocabulary import Vocabulary

_MEMO_SIZE = 1024
# A small model rambles, so a JSON string this long is closed where its current sentence ends.
_LONG_STRING_TOKENS = 96
_SENTENCE_END = re.compile(rb"[a-z]{2}[.!?]\Z")


@dataclass(frozen=True)
class Request:
    turns: tuple[Turn, ...]
    grammar: str | None
    max_tokens: int
    temperature: float = 0
    seed: int | None = None


@dataclass(frozen=True)
class Completion:
    text: str
    finish_reason: Literal["stop", "length"]
    shortened: bool
    input_tokens: int
    cached_tokens: int
    output_tokens: int


class Engine:
    def __init__(self, folder: Path) -> None:
        self.network = Network(folder)
        self.vocabulary = Vocabulary(folder / "tokenizer.json", self.network.shape.vocabulary)
        self._lock = Lock()
        self._memo: OrderedDict[Request, Completion] = OrderedDict()

    def complete(self, request: Request, stop: Event) -> Completion:
        """Continues the last turn. Raises CancelledError soon after `stop` is set."""
        with self._lock:
            if known := self._memo.get(request):
                self._memo.move_to_end(request)
                return replace(known, cached_tokens=known.input_tokens)
            completion = self._generate(request, stop)
            if request.temperature == 0:
                self._memo[request] = completion
                if len(self._memo) > _MEMO_SIZE:
                    self._memo.popitem(last=False)
            return completion

    def _generate(self, request: Request, stop: Event) -> Completion:
        prompt = self.vocabulary.encode_chat(request.turns)
        room = min(request.max_tokens, self.network.context - len(prompt))
        if room <= 0:
            raise ContextOverflowError(
                f"The prompt has {len(prompt)} tokens, and the embedded model's context holds "
                f"{self.network.context}. Shorten it, or use a model with a longer context."
            )
        cached = self.network.recall(prompt[:-1])
        reply = _Reply(self.vocabulary, request, prompt)
        lookahead = Lookahead(self.network, stop)
        while not reply.ended and len(reply.tokens) < room:
            if forced := reply.forced():
                reply.extend(forced[: room - len(reply.tokens)])
            else:
                reply.choose(lookahead.logits(prompt + reply.tokens, reply.matcher))
        return Completion(
            text=self.vocabulary.tokenizer.decode_str(reply.tokens),
            finish_reason="stop" if reply.ended else "length",
            shortened=reply.shortened,
            input_tokens=len(prompt),
            cached_tokens=cached,
            output_tokens=len(reply.tokens),
        )


class _Reply:
    """The tokens written so far, and the grammar's state after them."""

    def __init__(self, vocabulary: Vocabulary, request: Request, prompt: Sequence[int]) -> None:
        self.tokens: list[int] = []
        self.ended = False
        self.shortened = False
        self.matcher = vocabulary.matcher(request.grammar)
        self._vocabulary = vocabulary
        self._tokenizer = vocabulary.tokenizer
        self._request = request
        # With the prompt in the seed, the steps of an episode do not all draw the same numbers.
        seed = None if request.seed is None else [request.seed % 2**64, *prompt]
        self._random = np.random.default_rng(seed)

    def forced(self) -> list[int]:
        # A schema's constant may spell a special token, which the grammar would then refuse.
        return self._vocabulary.ordinary(self.matcher.compute_ff_tokens())

    def choose(self, logits: Floats) -> None:
        allowed = np.frombuffer(self.matcher.compute_logit_bias(), np.uint8)[: len(logits)] > 0
        allowed[self._fragments()] = False
        if temperature := self._request.temperature:
            logits = logits + temperature * self._random.gumbel(size=len(logits)).astype(np.float32)
        token = int(np.where(allowed, logits, -np.inf).argmax())
        if token == self._tokenizer.eos_token:
            _check(self.matcher)
            self.ended = True
        elif self._would_ramble(token) and allowed[quote := self._tokenizer.tokenize_str('"')[0]]:
            self.shortened = True
            self.extend([quote])
        else:
            self.extend([token])

    def extend(self, tokens: list[int]) -> None:
        self.matcher.consume_tokens(tokens)
        _check(self.matcher)
        self.tokens += tokens
        self.ended = self.matcher.is_stopped()

    def _fragments(self) -> list[int]:
        """Tokens that would split what the grammar forces next, though one token spells it all.

        After `=` in place of `="`, the model is in a state that it never met in training.
        """
        forced = self.matcher.compute_ff_bytes()
        if not forced.isascii() or len(self._tokenizer.tokenize_bytes(forced)) != 1:
            return []
        starts = (self._tokenizer.tokenize_bytes(forced[:n]) for n in range(1, len(forced)))
        return [tokens[0] for tokens in starts if len(tokens) == 1]

    def _would_ramble(self, token: int) -> bool:
        """Whether `token` opens another sentence in a JSON string that is long already."""
        if self._request.grammar is None or len(self.tokens) < _LONG_STRING_TOKENS:
            return False
        recent = self._tokenizer.decode_bytes(self.tokens[-_LONG_STRING_TOKENS:])
        return (
            b'"' not in recent.replace(b'\\"', b"")
            and _SENTENCE_END.search(recent) is not None
            and self._tokenizer.decode_bytes([token]).startswith((b" ", b"\\"))
        )


def _check(matcher: LLMatcher) -> None:
    if matcher.is_error():
        raise RuntimeError(f"The reply's grammar failed: {matcher.get_error().splitlines()[0]}")


_engines: dict[Path, Engine] = {}
_loading = Lock()


def engine_for(source: str) -> Engine:
    key = converted_folder(source)
    with _loading:
        if key not in _engines:
            folder = install(source)
            try:
                _engines[key] = Engine(folder)
            # ONNX Runtime's errors derive from Exception alone.
            except Exception as error:
                raise InputError(
                    f"{folder}: the converted copy of {source} does not load ({error}). "
                    "Delete this folder to have it converted again."
                ) from error
        return _engines[key]
