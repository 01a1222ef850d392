"""Published names, as names that every provider accepts and that a model can tell apart."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Iterable

from moot.tools.tool import Schema

MAX_LENGTH = 64

_ACCEPTED = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_WORDS = {
    "<=": "at_most",
    ">=": "at_least",
    "!=": "not",
    "<>": "not_equal",
    "[]": "list",
    "<": "less_than",
    ">": "greater_than",
    "!": "not",
    "~": "like",
    "@": "at",
    "#": "hash",
    "/": "slash",
    "[": "bracket",
    "]": "",
}
_SIGN = re.compile(r"<=|>=|!=|<>|\[\]|[^A-Za-z0-9_.-]")


def unique(name: str, taken: Container[str]) -> str:
    candidate, n = name, 1
    while candidate in taken:
        n += 1
        candidate = f"{name[: MAX_LENGTH - 1 - len(str(n))]}_{n}"
    return candidate


def _without_signs(name: str) -> str:
    if _ACCEPTED.fullmatch(name):
        return name
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", name).strip("_")[:MAX_LENGTH]


def argument_names(
    published: Iterable[str], shorten: Callable[[str], str] = _without_signs
) -> dict[str, str]:
    """The name for each. Signs are left out, unless they are all that tells two names apart."""
    short = {name: shorten(name) for name in published}
    uses = Counter(short.values())
    taken = {name for name in short if name and short[name] == name}
    names = {}
    for name, plain in short.items():
        if name and plain == name:
            names[name] = name
        else:
            names[name] = unique(plain if plain and uses[plain] == 1 else _spelt(name), taken)
            taken.add(names[name])
    return names


def noting_name(schema: Schema, published: str) -> Schema:
    """The schema of a renamed argument, whose own name may say more than its description."""
    description = f"{schema.get('description', '')} (Its own name is '{published}'.)"
    return schema | {"description": description.strip()}


def _spelt(name: str) -> str:
    words = _SIGN.sub(lambda sign: f"_{_word(sign[0])}_", name)
    words = re.sub("_+", "_", words).strip("_") or "argument"
    # Long names often differ only at their ends.
    return words if len(words) <= MAX_LENGTH else f"{words[:24]}_{words[-39:]}"


def _word(sign: str) -> str:
    if sign in _WORDS:
        return _WORDS[sign]
    if sign.isalnum() or not (name := unicodedata.name(sign, "")):
        return f"u{ord(sign):04x}"
    return re.sub("[^a-z]+", "_", name.lower().removesuffix(" sign"))
