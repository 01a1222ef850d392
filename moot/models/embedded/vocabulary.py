"""Text as tokens. Special tokens come from the chat's structure alone, never from its text."""

from collections.abc import Sequence
from pathlib import Path

from llguidance import LLMatcher, LLTokenizer

_ANY_TEXT = r"start: /(?s:.*)/"


class Vocabulary:
    def __init__(self, file: Path, size: int) -> None:
        definition = file.read_text(encoding="utf-8")
        start, end = map(
            LLTokenizer(definition, slices=[]).tokenize_str, ("<|im_start|>", "<|im_end|>")
        )
        if len(start) != 1 or len(end) != 1:
            raise ValueError("<|im_start|> and <|im_end|> must each be one token")
        [self._start], [self._end] = start, end
        self.tokenizer = LLTokenizer(definition, n_vocab=size, eos_token=self._end)

    def encode_chat(self, turns: Sequence[tuple[str, str]]) -> list[int]:
        """ChatML, with the last turn left open."""
        tokens: list[int] = []
        for role, text in turns:
            if tokens:
                tokens += [self._end, *self.encode("\n")]
            tokens += [self._start, *self.encode(f"{role}\n{text}")]
        return tokens

    def encode(self, text: str) -> list[int]:
        # A lone surrogate cannot be encoded, and becomes a question mark.
        return self.ordinary(self.tokenizer.tokenize_bytes(text.encode(errors="replace")))

    def ordinary(self, mixed: Sequence[int]) -> list[int]:
        """The same text, with each special token spelt out in ordinary ones."""
        tokens = []
        for token in mixed:
            if token in (self._start, self._end) or self.tokenizer.is_special_token(token):
                for character in self.tokenizer.decode_str([token]):
                    tokens += self.tokenizer.greedy_tokenize(character)
            else:
                tokens.append(token)
        return tokens

    def matcher(self, grammar: str | None) -> LLMatcher:
        return LLMatcher(self.tokenizer, grammar or _ANY_TEXT, log_level=0)
