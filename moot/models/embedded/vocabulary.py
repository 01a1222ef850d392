"""Text as tokens. Special tokens come from the chat's structure alone, never from its text."""

from collections.abc import Sequence
from pathlib import Path

from llguidance import LLMatcher, LLTokenizer

from moot.models.embedded.prompt import Turn

_ANY_TEXT = r"start: /(?s:.*)/"


class Vocabulary:
    def __init__(self, file: Path, size: int) -> None:
        definition = file.read_text(encoding="utf-8")
        [self._start], [self._end] = map(
            LLTokenizer(definition, slices=[]).tokenize_str, ("<|im_start|>", "<|im_end|>")
        )
        self.tokenizer = LLTokenizer(definition, n_vocab=size, eos_token=self._end)

    def encode_chat(self, turns: Sequence[Turn]) -> list[int]:
        """ChatML, with the last turn left open."""
        tokens: list[int] = []
        for turn in turns:
            if tokens:
                tokens += [self._end, *self.encode("\n")]
            tokens += [self._start, *self.encode(f"{turn.role}\n{turn.text}")]
        return tokens

    def encode(self, text: str) -> list[int]:
        tokens = []
        # A lone surrogate cannot be encoded, and becomes a question mark.
        for token in self.tokenizer.tokenize_bytes(text.encode(errors="replace")):
            if token in (self._start, self._end) or self.tokenizer.is_special_token(token):
                for character in self.tokenizer.decode_str([token]):
                    tokens += self.tokenizer.greedy_tokenize(character)
            else:
                tokens.append(token)
        return tokens

    def matcher(self, grammar: str | None) -> LLMatcher:
        return LLMatcher(self.tokenizer, grammar or _ANY_TEXT, log_level=0)
