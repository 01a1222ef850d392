"""One spelling for characters that mean the same, and the kind of each character."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

# A text's shape is as long as the folded text, and lets plain patterns read any script. ASCII
# stands for itself. Folding leaves no capitals, so they are free to name the other kinds:
#   L  a letter or mark of a script with spaces    H  Hangul
#   U  a letter of a script without spaces         K  katakana
#   M  a mark or vowel that ends such a letter     V  a vowel that is written before one
#   $  a currency sign                             P  anything else
WORD = "[a-z0-9_L]"

_SAME = {
    **dict.fromkeys("\u2018\u2019\u201a\u201b\u02bc\u2032\u00b4", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u201f\u00ab\u00bb", '"'),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"),
    "\u066b": ".",  # Arabic decimal separator
    "\u066c": ",",  # Arabic thousands separator
}
# Not all of NFKC, which would make 10² into 102 and mathematical letters into plain ones.
_SAME_FORMS = ("<wide>", "<narrow>", "<small>", "<initial>", "<medial>", "<final>", "<isolated>")
# U+202E is left out: it reverses what follows, so the reader saw something else.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u180b-\u180f\u200b-\u200f\u202a-\u202d\u2060-\u206f\ufe00-\ufe0f\ufeff"
    "\U000e0000-\U000e0fff]"
)
_KINDS = (
    ("V", 0x0E40, 0x0E44),
    ("M", 0x0E30, 0x0E33),
    ("V", 0x0EC0, 0x0EC4),
    ("U", 0x0E00, 0x0EFF),  # Thai and Lao
    ("U", 0x1000, 0x109F),  # Myanmar
    ("H", 0x1100, 0x11FF),
    ("U", 0x1780, 0x17FF),  # Khmer
    ("K", 0x30A0, 0x30FF),
    ("H", 0x3130, 0x318F),
    ("U", 0x3000, 0x9FFF),  # hiragana and Han
    ("H", 0xAC00, 0xD7FF),
    ("U", 0xF900, 0xFAFF),
    ("U", 0x20000, 0x3FFFF),
)
_JOIN_LIKE = {"\u00b7": ".", "\u2024": ".", "\u2044": "/", "\u2215": "/", "\u202e": "L"}

# Chinese puts no space after a comma, so it is part of a number only before three digits.
_WIDE_PAUSE = re.compile(r"\uff0c(?!\d{3}(?!\d))")
_MIXED_FRACTION = re.compile(r"(?<=\d)(?=[\u00bc-\u00be\u2150-\u215e])")
_GAP = re.compile(r"\s{2,}|[^\S ]")
# Normalising sorts each run of marks in quadratic time, so long runs are taken in pieces.
_LONG_RUN = re.compile(r"([^\w\x00-\x7f]{32})")


def fold(text: str) -> str:
    """The text in lower case and NFC, with ASCII digits and quotes and nothing invisible.

    A gap becomes one character: a space if it was one, a tab if it was two, and else a newline.
    """
    if not text.isascii():
        text = _MIXED_FRACTION.sub(" ", _WIDE_PAUSE.sub(", ", text))
        text = text.translate({ord(char): _folded(char) for char in set(text)})
    return _GAP.sub(lambda gap: "\t" if gap[0] == "  " else "\n", caseless(text))


def caseless(text: str) -> str:
    """The text in lower case and NFC, and otherwise as it is."""
    if text.isascii():
        return text.lower()
    return _normalised("NFC", _normalised("NFD", text).casefold())


def has_invisible(text: str) -> bool:
    return _INVISIBLE.search(text) is not None


def shape_of(folded: str) -> str:
    if folded.isascii():
        return folded
    return folded.translate({ord(char): _kind(char) for char in set(folded)})


def _normalised(form: Literal["NFC", "NFD"], text: str) -> str:
    return "".join(unicodedata.normalize(form, piece) for piece in _LONG_RUN.split(text))


@lru_cache(maxsize=8192)
def _folded(char: str) -> str:
    if char in _SAME:
        return _SAME[char]
    if has_invisible(char):
        return ""
    if char.isdecimal():
        return str(int(char))
    if unicodedata.category(char) == "Zs":
        return " "
    if unicodedata.decomposition(char).startswith((*_SAME_FORMS, "<fraction>")):
        return unicodedata.normalize("NFKC", char)
    return char


@lru_cache(maxsize=8192)
def _kind(char: str) -> str:
    if char.isascii():
        return char
    if char in _JOIN_LIKE:
        return _JOIN_LIKE[char]
    category = unicodedata.category(char)
    if category == "Sc":
        return "$"
    if category[0] not in "LMN":
        return "P"
    kind = next((kind for kind, first, last in _KINDS if first <= ord(char) <= last), "L")
    return "M" if kind != "L" and category[0] == "M" else kind
