"""Parameters that ask for the API's key again, told from those that only have a similar name.

A wrong yes would send the key where a page token or someone else's key belongs, so a parameter
that is in doubt stays with the model.
"""

import re
from collections.abc import Iterable

from moot.tools.openapi.document import Node, mapping

_CLEAR_NAME = re.compile(r"api(key|token)|(access|auth|oauth|bearer)token|authkey")
_VAGUE_NAME = re.compile(r"token|key|auth|authorization|secret|jwt")
_SAYS_KEY = re.compile(
    r"((your|the|an?|valid|user's|personal|secret) )*"
    r"(api|access|auth|authentication|authori[sz]ation|oauth ?2?(\.0)?|bearer)[ _-]?(key|token)"
    r"($| .*\b(authenticat|authori[sz]|scope|your account|current user|this api|this request))"
)
_SAYS_OTHERWISE = re.compile(
    r"\b(page|pag(ing|inat)|cursor|continuation|filter|third.party|new\b"
    r"|to (revoke|delete|remove|rotate|check|inspect|verify|validate|look|store|save|update))"
)


def asks_for_key(parameter: Node, scheme_names: Iterable[str]) -> bool:
    """`in` is `body` for a property of a JSON or form body."""
    name, sentence = _bare(parameter["name"]), _first_sentence(parameter)
    if parameter["in"] == "path" or _SAYS_OTHERWISE.search(sentence):
        return False
    clear, vague = bool(_CLEAR_NAME.fullmatch(name)), bool(_VAGUE_NAME.fullmatch(name))
    repeats = name in map(_bare, scheme_names)
    if (clear or vague or repeats) and _SAYS_KEY.match(sentence):
        return True
    if parameter["in"] == "body":  # what is sent there may be stored, and shown to others
        return clear and repeats and not sentence
    return clear or (repeats and name != "key" and not sentence)


def _bare(name: str) -> str:
    return re.sub(r"^x[-_]|[-_.]", "", name.lower())


def _first_sentence(parameter: Node) -> str:
    text = parameter.get("description") or mapping(parameter.get("schema")).get("description")
    words = " ".join(re.sub("[`*]", "", str(text or "")).lower().split())
    return re.split(r"[.;:,](?: |$)| \(", words)[0]
