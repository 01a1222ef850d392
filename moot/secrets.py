"""Credentials kept out of anything that is shown, saved or traced."""

import base64
import os
import re

_CREDENTIAL = re.compile(r"KEY$|TOKEN$|SECRET|PASSWORD", re.IGNORECASE)
_USERINFO = re.compile(r"(?<=://)[^/\s@]+@")
# Shorter values are placeholders such as "x" or "none", and would match ordinary words.
_SHORTEST = 8
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;", " ": r"\+"}

_kept: dict[str, tuple[re.Pattern[str], str]] = {}


def keep_secret(name: str, value: str) -> None:
    """From now on show this value as `[name]`, however a server may spell it back."""
    if not value or value in _kept:
        return
    spelled = "".join(map(_spellings, value))
    if len(value) < _SHORTEST:
        spelled = rf"(?<![^\W_]){spelled}(?![^\W_])"
    forms = [spelled, *("".join(map(_spellings, form)) for form in _in_base64(value))]
    _kept[value] = re.compile("|".join(forms)), f"[{name}]"


def is_credential(name: str, value: str) -> bool:
    """Of an environment variable."""
    return len(value) >= _SHORTEST and bool(_CREDENTIAL.search(name))


def conceal(text: str) -> str:
    """The text without the values given to `keep_secret`, and otherwise unchanged."""
    for value in sorted(_kept, key=len, reverse=True):
        pattern, label = _kept[value]
        text = label.join(pattern.split(text))
    return text


def redact(text: str) -> str:
    """The text without the values of credential variables, or a URL's user and password."""
    return _USERINFO.sub("", without_credentials(text))


def without_credentials(text: str) -> str:
    """The text without the values of credential variables, and otherwise unchanged."""
    text = conceal(text)
    for name, value in os.environ.items():
        if is_credential(name, value):
            text = text.replace(value, f"[{name}]")
    return text


def holds_start_of_credential(text: str) -> bool:
    """For text in which long values were cut short, so that none can be found whole."""
    values = [*_kept, *(value for name, value in os.environ.items() if is_credential(name, value))]
    return any(value[:_SHORTEST] in text for value in values if len(value) > _SHORTEST)


def _spellings(character: str) -> str:
    """A pattern for one character: plain, or escaped for a URL, JSON or HTML, once or twice."""
    if character.isascii() and character.isalnum():
        return character
    code = ord(character)
    percent = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="replace"))
    escapes = [percent, rf"\\{{1,2}}u{code:04x}", f"&#0*{code};", f"&#x0*{code:x};"]
    escapes += [_ENTITIES[character]] if character in _ENTITIES else []
    return rf"(?:(?i:{'|'.join(escapes)})|\\{{0,3}}{re.escape(character)})"


def _in_base64(value: str) -> list[str]:
    """What the value looks like in base64, alone or at any offset in something longer."""
    data = value.encode(errors="replace")
    forms = [base64.b64encode(data).decode()]
    for offset, skipped in enumerate((0, 2, 3)):
        whole = base64.b64encode(bytes(offset) + data).decode()
        forms.append(whole[skipped : (offset + len(data)) * 4 // 3])
    forms += [form.replace("+", "-").replace("/", "_") for form in forms]
    return [form for form in dict.fromkeys(forms) if len(form) >= _SHORTEST]
