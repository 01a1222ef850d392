"""`asked`: the user's own words hold one of some words."""

import re
import unicodedata
from functools import partial
from typing import Any

from moot.rules.clauses import Clause, Miss
from moot.rules.history import History
from moot.rules.kinds import known
from moot.rules.scope import Scope
from moot.rules.values import Unknown

# Thai, Chinese and Japanese do not mark where a word starts.
_STARTS = r"(?:(?<!\w)|(?=[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]))"


class Asked(Clause):
    place, footprint = ("asked",), "[user_messages]"

    def __init__(self, words: list[str]) -> None:
        phrases = (r"[\s-]+".join(map(re.escape, plain(phrase).split())) for phrase in words)
        self.words, self.pattern = words, re.compile(f"{_STARTS}(?:{'|'.join(phrases)})")

    def test(self, scope: Scope, *, explain: bool) -> Miss | None:
        scope.history.require_hearing()
        heard = scope.history.index(self, partial(_Heard, self.pattern, scope.history))
        if heard.places:
            return None
        known(heard.unknown)
        return Miss(f"the user has said none of: {', '.join(self.words)}")


class _Heard:
    def __init__(self, pattern: re.Pattern[str], history: History) -> None:
        self.pattern, self.messages = pattern, history.user_messages
        self.places: set[int] = set()
        self.unknown: Unknown | None = None

    def take(self, happening: str, place: Any) -> None:
        if happening in ("said", "edited"):
            self.places.discard(place)
            if isinstance(text := self.messages[place], Unknown):
                self.unknown = text
            elif self.pattern.search(plain(text)):
                self.places.add(place)


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
