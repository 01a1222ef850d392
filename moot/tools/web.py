"""HTTP for tools: only to allowed hosts, within a time and a size, and never a write twice."""

import asyncio
import logging
import re
import ssl
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import httpx

from moot.errors import InputError
from moot.files.json import storable
from moot.files.text import decode
from moot.secrets import conceal, redact
from moot.tools.tool import OutcomeUnknown, ToolError

MAX_BYTES = 2_000_000
MAX_CHARACTERS = 100_000
MAX_REDIRECTS = 5
READS = ("GET", "HEAD", "OPTIONS")
UNKNOWN = "It may have taken effect. Find out before sending it again."

Sign = Callable[[httpx.Request], None]

_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"(\*\.)?([^\s/:@*?#,\[\]]+|\[[0-9a-f:.]+\])(?::(\d{1,5}))?")
_UNSENT = (httpx.ConnectError, httpx.ProxyError, httpx.LocalProtocolError)


def web_url(text: str) -> httpx.URL | None:
    """The text as an absolute http or https URL, if it is one."""
    try:
        url = httpx.URL(text)
        usable = url.scheme in _PORTS and url.host and 0 < _port(url) < 65536
    except (httpx.InvalidURL, ValueError):
        return None
    return url if usable else None


def same_origin(home: httpx.URL, url: httpx.URL) -> bool:
    """Whether the URL is on the same server, counting the step up from http to https."""
    here, there = (home.scheme, _port(home)), (url.scheme, _port(url))
    upgraded = (here, there) == (("http", 80), ("https", 443))
    return home.raw_host == url.raw_host and (here == there or upgraded)


def _port(url: httpx.URL) -> int:
    return _PORTS[url.scheme] if url.port is None else url.port


class Hosts:
    """Where requests may go: a home server, and hosts such as `a.org`, `a.org:81` or `*.a.org`."""

    def __init__(self, allowed: Sequence[str] = (), home: httpx.URL | None = None) -> None:
        self._home = home
        self._allowed = [_host(text) for text in allowed]

    def allows(self, url: httpx.URL) -> bool:
        if self._home and same_origin(self._home, url):
            return True
        return any(
            (url.raw_host.endswith(b"." + host) if below else url.raw_host == host)
            and port in (None, _port(url))
            for below, host, port in self._allowed
        )

    def check(self, url: httpx.URL) -> None:
        if not self.allows(url):
            host = conceal(url.netloc.decode())
            raise ToolError(
                f"{host} is not an allowed host. The user can allow it with --allow-host {host}."
            )


def _host(text: str) -> tuple[bool, bytes, int | None]:
    if url := web_url(text.strip()):
        return False, url.raw_host, _port(url)
    found = _HOST.fullmatch(text.strip().lower())
    if not found or not (url := web_url(f"http://{found[2]}")):
        raise InputError(
            f"'{text}' is not a host. Write example.com, example.com:8080 or *.example.com."
        )
    return bool(found[1]), url.raw_host, int(found[3]) if found[3] else None


@dataclass(frozen=True, repr=False)
class Answer:
    url: httpx.URL
    status: int
    headers: httpx.Headers
    body: bytes
    cut: bool

    @property
    def status_line(self) -> str:
        return f"HTTP {self.status} {httpx.codes.get_reason_phrase(self.status)}".strip()

    @property
    def media_type(self) -> str:
        return str(self.headers.get("content-type", "")).partition(";")[0].strip().lower()

    @property
    def is_html(self) -> bool:
        return self.media_type in ("text/html", "application/xhtml+xml", "")

    @property
    def text(self) -> str:
        """The body, or a note of what it is where it is not text."""
        from bs4.dammit import EncodingDetector

        # A cut through a character would make the whole body invalid as UTF-8.
        body = re.sub(rb"[\xc0-\xff][\x80-\xbf]{0,2}\Z", b"", self.body) if self.cut else self.body
        header = re.search(r"charset=\"?([\w-]+)", self.headers.get("content-type", ""), re.I)
        inside = EncodingDetector.find_declared_encoding(body, self.is_html)
        text, _ = decode(body, header[1] if header else inside)
        start = text[:1000]
        if "\0" in start or start.count("\ufffd") > max(len(start) / 5, 3):
            return f"[{len(self.body):,} bytes of {self.media_type or 'binary data'}]"
        return text


def observation(text: str, limit: int = MAX_CHARACTERS) -> str:
    """Outside text as the planner may see it. Keys go first, so that no cut leaves half of one."""
    text = conceal(storable(text))
    return text if len(text) <= limit else f"{text[:limit]}\n[Cut at {limit:,} characters.]"


async def fetch(
    request: httpx.Request,
    hosts: Hosts,
    timeout: float,
    *,
    limit: int = MAX_BYTES,
    sign: Sign | None = None,
) -> Answer:
    """Send a request and follow its redirects. `sign` adds a key, on the first origin only.

    A write follows only a 307 or 308 on its own origin, which say that it has yet to be done.
    """
    deadline = asyncio.get_running_loop().time() + timeout
    body, first = request.read(), request.url
    for _ in range(MAX_REDIRECTS + 1):
        hosts.check(request.url)
        outgoing = httpx.Request(request.method, request.url, headers=request.headers, content=body)
        if sign:
            sign(outgoing)
        answer = replace(await _exchange(outgoing, deadline, timeout, limit), url=request.url)
        if not (target := _redirect(answer)):
            return answer
        stays = same_origin(request.url, target)
        if request.method not in READS and not (stays and answer.status in (307, 308)):
            return answer
        headers = {k: v for k, v in request.headers.raw if k.lower() != b"host"}
        if not stays:
            sign, body, headers, target = None, b"", {}, _without_keys(target)
        request = httpx.Request(request.method, target, headers=headers)
    raise ToolError(f"{first.netloc.decode()} redirected more than {MAX_REDIRECTS} times.")


def _redirect(answer: Answer) -> httpx.URL | None:
    if answer.status not in (301, 302, 303, 307, 308) or "location" not in answer.headers:
        return None
    try:
        return web_url(str(answer.url.join(answer.headers["location"])))
    except (httpx.InvalidURL, ValueError):
        return None


def _without_keys(url: httpx.URL) -> httpx.URL:
    """A server may copy the query, key and all, into the address that it redirects to."""
    kept = [pair for pair in url.query.decode().split("&") if conceal(pair) == pair]
    url = url.copy_with(query="&".join(kept).encode() or None)
    if conceal(str(url)) != str(url):
        raise ToolError("The server redirected to another host's address that holds the key.")
    return url


async def _exchange(request: httpx.Request, deadline: float, timeout: float, limit: int) -> Answer:
    sent = False

    async def trace(event: str, details: object) -> None:
        nonlocal sent
        sent = sent or event.endswith("send_request_headers.started")

    request.extensions = {"trace": trace}
    request.headers.setdefault("User-Agent", "moot")
    request.headers.setdefault("Accept", "*/*")
    request.headers["Accept-Encoding"] = "gzip"
    local = request.url.host in ("localhost", "127.0.0.1", "::1")  # which no proxy can reach
    client = httpx.AsyncClient(
        verify=await asyncio.to_thread(_certificates), timeout=None, trust_env=not local
    )
    try:
        async with asyncio.timeout_at(deadline), client:
            response = await client.send(request, stream=True)
            body = await _read(response, limit)
    except TimeoutError:
        cause = f"did not answer within {timeout:g} s"
    except (httpx.HTTPError, httpx.InvalidURL, OSError, zlib.error) as error:
        sent = sent and not isinstance(error, _UNSENT)
        detail = redact(str(error))[:200].rstrip(".") or type(error).__name__
        cause = f"{'gave no usable answer' if sent else 'could not be reached'} ({detail})"
    else:
        cut = len(body) > limit
        return Answer(request.url, response.status_code, response.headers, body[:limit], cut)
    message = f"{request.url.netloc.decode()} {cause}."
    if sent and request.method not in READS:
        raise OutcomeUnknown(f"{message} {UNKNOWN}")
    raise ToolError(message)


async def _read(response: httpx.Response, limit: int) -> bytes:
    """The body up to just past the limit. httpx would inflate each chunk whole, however large."""
    packed = response.headers.get("content-encoding", "").lower() in ("gzip", "deflate")
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += inflater.decompress(chunk, limit + 1 - len(body)) if packed else chunk
        if len(body) > limit:
            break
    return bytes(body)


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _conceal_record(record: logging.LogRecord) -> bool:
    message = record.getMessage()
    if (concealed := conceal(message)) != message:
        record.msg, record.args = concealed, None
    return True


# httpx logs every URL, and httpcore every header that comes back.
for _name in ("httpx", "httpcore.http11", "httpcore.connection", "httpcore.proxy"):
    logging.getLogger(_name).addFilter(_conceal_record)
