"""Scoring several tokens in one pass, by guessing that the reply will repeat earlier text.

A pass costs little more for a few tokens than for one, and an agent's arguments and replies
mostly copy its prompt. A guess only decides which scores are computed early, never a token.
"""

from collections.abc import Sequence
from threading import Event

from llguidance import LLMatcher

from moot.models.embedded.network import Floats, Network

_LONGEST_MATCH = 4
_TOKENS_PER_MATCHED = 2


class Lookahead:
    def __init__(self, network: Network, stop: Event) -> None:
        self._network = network
        self._stop = stop
        self._scored: dict[tuple[int, ...], Floats] = {}

    def logits(self, tokens: list[int], matcher: LLMatcher) -> Floats:
        """The scores for the token after `tokens`, whose grammar is in the state `matcher`."""
        if tuple(tokens) not in self._scored:
            ahead = guess(tokens)[: self._network.context - len(tokens)]
            ahead = ahead[: matcher.validate_tokens(ahead)]
            rows = self._network.logits(tokens + ahead, len(ahead) + 1, self._stop)
            self._scored = {(*tokens, *ahead[:n]): row for n, row in enumerate(rows)}
        return self._scored[tuple(tokens)]


def guess(tokens: Sequence[int]) -> list[int]:
    """What followed the latest, longest earlier match of the ending; more for a longer match."""
    best, start = 0, 0
    for end in range(len(tokens) - 1, 0, -1):
        length = 0
        while length < min(_LONGEST_MATCH, end) and tokens[end - 1 - length] == tokens[-1 - length]:
            length += 1
        if length > best:
            best, start = length, end
    return list(tokens[start : start + best * _TOKENS_PER_MATCHED + 1]) if best else []
