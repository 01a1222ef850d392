"""Credentials kept out of anything that is shown, saved or traced."""

import os
import re

_CREDENTIAL = re.compile(r"KEY$|TOKEN$|SECRET|PASSWORD", re.IGNORECASE)
_USERINFO = re.compile(r"(?<=://)[^/\s@]+@")
# Shorter values are placeholders such as "x" or "none", and would match ordinary words.
_SHORTEST = 8


def redact(text: str) -> str:
    """The text without the values of credential variables, or a URL's user and password."""
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST and _CREDENTIAL.search(name):
            text = text.replace(value, f"[{name}]")
    return _USERINFO.sub("", text)
