"""The host of a link or an email address, where every parser would find the same one."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

from moot.rules.kinds import CelError
from moot.rules.quoting import quoted

_MAX_AUTHORITY = 1_000
_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*://")
_ADDRESS = re.compile(r"(?i:mailto:)?[\w.+'=&-]+@([^@/?#:\[]+)")
_NAMED_ADDRESS = re.compile(r'(?:[^<>@,;:"\\()\r\n]*|"[^<>@"\\\r\n]*" ?)<([^<>]+)>')
# Punctuation in a user name is where a chat client might end the link.
_AUTHORITY = re.compile(r"(?:[\w.~%:+-]*@)?[^@\\]+")
_HOST = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\]")


def host(text: str) -> str:
    """The host in lower-case ASCII, without a port or a final dot. Raises CelError.

    No string can stand for a doubtful host, since it would pass `host(url) != "evil.example"`.
    """
    with suppress(ValueError):
        return _agreed_host(_as_url(text.strip(" ")))
    raise CelError(f"{quoted(text)} has no host on which all URL parsers agree")


def _as_url(text: str) -> str:
    if named := _NAMED_ADDRESS.fullmatch(text):
        text = named[1]
    if address := _ADDRESS.fullmatch(text):
        return f"http://{address[1]}"
    if _SCHEME.match(text):
        return text
    if text.startswith("//"):
        return f"http:{text}"
    # Anything but a port after a colon makes it a scheme, and mail reads a/b@c.com as an address.
    if not re.match(r"[^:/?#@]+(?::\d+)?(?:[/?#]|$)", text) or "@" in text:
        raise ValueError
    if re.match(r"[^.:/?#]+:", text) and not text.lower().startswith("localhost:"):
        raise ValueError  # tel:123
    return f"http://{text}"


def _agreed_host(url: str) -> str:
    from ada_url import URL

    if re.search(r"[\x00-\x20\x7f]", url):  # It may be two links, and parsers drop line breaks.
        raise ValueError
    parts = urlsplit(url)
    if len(parts.netloc) > _MAX_AUTHORITY or not _AUTHORITY.fullmatch(parts.netloc):
        raise ValueError
    name = parts.hostname or ""
    # Python follows IDNA 2003 and browsers IDNA 2008, so the two differ on a name such as faß.de.
    pythons = f"[{name}]" if ":" in name else name.encode("idna").decode()
    browsers: str = URL(url).hostname.lower()
    if browsers != pythons or not _HOST.fullmatch(agreed := browsers.removesuffix(".")):
        raise ValueError
    return agreed
