"""Where a value may start or end: not inside a word, an address or a path.

The patterns read a text's shape. Each starts only at the head of a run, or looks a bounded way
ahead, which keeps the time linear. None repeats a group possessively, which Python gets wrong
before 3.11.5.
"""

import re

from moot.rules.mentions.characters import WORD

_HEAD = "[a-z0-9_L.~%+@$-]"
# Words of unspaced scripts run straight on from a path. They belong to it only beside a slash.
_STEP = (
    r"(?:\\ |(?<=[/\\])[UKHMV]++|[UKHMV]++(?=[/\\]|\.[a-z])"
    # A name may start with a bracket or a symbol.
    r"|(?<=[/\\])(?:[\[{(][^\s\]})]{1,64}[\]})]|P++(?=[/\\a-z0-9L]))"
    rf"|[.:?!*=&#]*+[a-z0-9_L/~%+@$-]|\\++(?![\"'\s])|'(?={WORD})|\({WORD}++\)(?=[./]{WORD}))"
)
_PATH_END = r"(?:(?<=[/\\])\.\.++|\*(?!\*)|\\(?![\"']))?"
_SCHEME = rf"(?<!{WORD})[a-z][a-z0-9+]{{1,15}}://"
_PATH = (
    rf"(?P<scheme>{_SCHEME})(?:{_STEP}|[,;](?!{_SCHEME})(?={WORD}))*{_PATH_END}"
    rf"|(?<!{_HEAD})(?:[a-z]:|{_HEAD}*+)(?:/|\\(?![\"'])){_STEP}*{_PATH_END}"
)
_TOKENS = (
    # A word, host or address. Two hyphens are a dash, except in a host or an address.
    rf"{WORD}++(?:(?:[.+@%&'-]|[.+-]++@|[.+-]?-++[.+]?(?=[a-z0-9_L-]{{1,63}}[.@]{WORD})){WORD}++)*",
    # A host with a port or a query, or a login that looks like a host.
    rf"(?:\.{WORD}++|localhost)(?::{WORD}++@|:\d|[?#]{WORD}++={_STEP}*)",
    # A hidden file, and C++ or C#.
    rf"(?<![a-z0-9_L.)\]\"'UKHMV])\.{WORD}|[a-z](?:\+\+|#)(?!{WORD})",
    # An IPv6 or hardware address.
    rf"(?<![a-z0-9_L:])(?:[0-9a-f]{{0,4}}:){{2,7}}[0-9a-f]{{1,4}}(?!{WORD})",
    # Quotes show that a path goes on after a space.
    r"""(?<=["'`])(?:~?/|[a-z]:\\)[^"'`\n]{1,260}(?<![/\\])(?=[/\\]?["'`])""",
    # Katakana and Hangul show where a word ends, which other unspaced scripts do not.
    r"K++|H++",
    r"\SM++",
    r"V\S",
    r"[UKHM](?:\.[a-z]|@[a-z0-9-]{1,63}\.[a-z]|_)",
)
_POSSESSIVE = rf"(?<={WORD})'(?:s|d|ll|re|ve)(?![.+@/\\'-]?{WORD})"

# Korean writes a title and particles onto a name. Some particles have one form after a consonant
# and another after a vowel, which tells most of them from the last syllable of a longer name.
_AFTER_CONSONANT = "은|이|을|과|으로|이랑|이나|이에요|이라고|이에게|이한테|이가|이는|이를"
_AFTER_VOWEL = "는|가|를|와|로|랑|예요|라고"
_AFTER_EITHER = "에게|한테|께|에|의|도|만|부터|까지|하고|보다|처럼|입니다"
_PARTICLES = (
    rf"(?:(?P<consonant>{_AFTER_CONSONANT})|(?P<vowel>{_AFTER_VOWEL})|{_AFTER_EITHER}"
    rf"|(?:님|씨)(?:{_AFTER_CONSONANT}|{_AFTER_VOWEL}|{_AFTER_EITHER})?)"
    r"(?:(?<=[게테께에로])서|(?<=[게테])로)?(?:(?<=[게테께에로서터지])[는도만의])?"
)
_KOREAN_ENDING = rf"(?<=[가-힣])(?={_PARTICLES}(?![가-힣]|[./\\@_-]\w))"
_FINAL_RIEUL = 8


class Boundaries:
    """The places between a text's characters at which one token ends and another starts."""

    def __init__(self, folded: str, shape: str) -> None:
        self._inside = bytearray(len(shape) + 1)
        for pattern in _TOKENS:
            for token in re.finditer(pattern, shape):
                self.join(*token.span())
        for path in re.finditer(_PATH, shape):
            self._join_path(path)
        for ending in re.finditer(_POSSESSIVE, shape):
            self._inside[ending.start()] = False
        if "H" in shape:
            for ending in re.finditer(_KOREAN_ENDING, folded):
                if _agrees(ending):
                    self._inside[ending.start()] = False

    def at(self, place: int) -> bool:
        return not self._inside[place]

    def join(self, start: int, end: int) -> None:
        """Makes the characters from `start` to `end` part of one token."""
        self._inside[start + 1 : end] = b"\1" * (end - start - 1)

    def _join_path(self, path: re.Match[str]) -> None:
        """A path or URL is the same without its scheme or its last slash."""
        start, end = path.span()
        if path["scheme"]:
            self.join(*path.span("scheme"))
            start = path.end("scheme")
        if path[0].endswith(("/", "\\")):
            end -= 1
        self.join(start, end)


def _agrees(ending: re.Match[str]) -> bool:
    """Whether a Korean particle has the form that the syllable before it calls for."""
    final = (ord(ending.string[ending.start() - 1]) - ord("가")) % 28
    if ending["vowel"]:
        return not final or (ending["vowel"] == "로" and final == _FINAL_RIEUL)
    return bool(final) or not ending["consonant"]
