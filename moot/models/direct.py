"""A run's own connections to an OpenAI-compatible server.

OpenAI's client and its transport would take half of a call's CPU. So the client writes a request
once, as a pattern, and aiohttp sends each call in that pattern. Any answer but a usual completion
is handed back to the client, which raises its own errors.
"""

import asyncio
import json
import logging
import socket
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import Any
from urllib.request import getproxies

import aiohttp
import httpx2
import openai
from langchain_openai import ChatOpenAI
from yarl import URL

from moot.models.openai_private import socket_options, ssl_context

_KEEP_IDLE_SECONDS = 5
_LONGEST_HEADER = 100 * 1024
_MOST_HEADERS = 1024
_LONGEST_PLAIN_BODY = 2**20
"""aiohttp warns of more bytes than this, unless they come as a file."""
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def can_be_direct(chat: ChatOpenAI) -> bool:
    """Proxies, passwords in URLs, retries and the log of requests are left to the client."""
    client = chat.root_async_client
    return not (
        getproxies().keys() - {"no"}
        or chat.openai_proxy
        or chat.http_async_client
        or chat.http_socket_options is not None
        or client.max_retries
        or client.base_url.userinfo
        or client.base_url.scheme not in ("http", "https")
        or logging.getLogger("openai").isEnabledFor(logging.INFO)
    )


@dataclass
class _Pattern:
    url: URL
    headers: list[tuple[str, str]]
    body: dict[str, Any]
    timeout: aiohttp.ClientTimeout

    @classmethod
    def of(cls, request: httpx2.Request) -> "_Pattern":
        headers = [(name.decode(), value.decode()) for name, value in request.headers.raw]
        seconds = request.extensions["timeout"]
        return cls(
            URL(str(request.url), encoded=True),
            [header for header in headers if header[0].lower() != "content-length"],
            json.loads(request.content),
            aiohttp.ClientTimeout(sock_connect=seconds["connect"], sock_read=seconds["read"]),
        )


class Direct:
    """It belongs to the event loop on which it was made."""

    def __init__(self, client: openai.AsyncOpenAI) -> None:
        self._client, self._loop = client, asyncio.get_running_loop()
        self._patterns: dict[str, _Pattern] = {}
        self._writing = asyncio.Lock()
        self._redirected = False
        connector = aiohttp.TCPConnector(
            limit=0,
            keepalive_timeout=_KEEP_IDLE_SECONDS,
            resolver=aiohttp.ThreadedResolver(),  # the system's, even where aiodns is installed
            ssl=ssl_context(),
            socket_factory=partial(_new_socket, socket_options()),
        )
        self._session = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.CookieJar(unsafe=True, quote_cookie=False),  # from IP addresses too
            auto_decompress=False,
            max_line_size=_LONGEST_HEADER,
            max_field_size=_LONGEST_HEADER,
            max_headers=_MOST_HEADERS,
        )

    async def close(self) -> None:
        await self._session.close()

    async def create(self, payload: dict[str, Any]) -> Any:
        """What the client's `with_raw_response.create` gives or raises. All that differs from one
        call to the next must be in `extra_body`."""
        usable = not self._session.closed and asyncio.get_running_loop() is self._loop
        if usable and not self._redirected and (answer := await self._send(payload)):
            if isinstance(answer, httpx2.Response) and (usual := await _usual(answer)):
                return usual
            return await self._with_answer(answer, payload)
        return await self._client.chat.completions.with_raw_response.create(**payload)

    async def _send(self, payload: dict[str, Any]) -> httpx2.Response | Exception | None:
        """The server's answer, or why there is none. None leaves the call to the client."""
        pattern = await self._pattern(payload | {"extra_body": None})
        try:
            body = _ENCODER.encode(pattern.body | payload["extra_body"]).encode()
        except (TypeError, ValueError):
            return None
        try:
            async with self._session.post(
                pattern.url,
                data=body if len(body) <= _LONGEST_PLAIN_BODY else BytesIO(body),
                headers=pattern.headers,
                timeout=pattern.timeout,
                allow_redirects=False,
            ) as answer:
                content = httpx2.ByteStream(await answer.read())
        except TimeoutError as error:
            return httpx2.ReadTimeout(str(error))
        except (
            aiohttp.ClientError,
            aiohttp.http.HttpProcessingError,
            OSError,
            ValueError,
        ) as error:
            return httpx2.TransportError(str(error))
        response = httpx2.Response(answer.status, headers=answer.raw_headers, stream=content)
        if response.has_redirect_location:
            self._redirected = True
            return None
        return response

    async def _pattern(self, settings: dict[str, Any]) -> _Pattern:
        if (key := repr(settings)) not in self._patterns:
            async with self._writing:  # or each of a run's first calls would have it written
                if key not in self._patterns:
                    raw = await self._with_answer(httpx2.Response(200), settings)
                    self._patterns[key] = _Pattern.of(raw.http_request)
        return self._patterns[key]

    async def _with_answer(
        self, answer: httpx2.Response | Exception, payload: dict[str, Any]
    ) -> Any:
        """The client's own call, which sends nothing and meets this answer."""

        def meet(request: httpx2.Request) -> httpx2.Response:
            if isinstance(answer, Exception):
                raise answer
            return answer

        async with httpx2.AsyncClient(transport=httpx2.MockTransport(meet)) as offline:
            client = self._client.with_options(http_client=offline)
            return await client.chat.completions.with_raw_response.create(**payload)


@dataclass
class _Completion:
    """The part of the client's raw response that is read."""

    http_response: httpx2.Response
    headers: httpx2.Headers
    body: dict[str, Any]

    def parse(self) -> dict[str, Any]:
        return self.body


async def _usual(response: httpx2.Response) -> _Completion | None:
    """A completion that has every field for which the client would put in a default."""
    if response.status_code != 200 or "json" not in response.headers.get("content-type", ""):
        return None
    # A copy is read, so that the client can still read the answer itself.
    copy = httpx2.Response(200, headers=response.headers, stream=response.stream)
    with suppress(ValueError, RecursionError, httpx2.DecodingError):
        match body := json.loads(await copy.aread()):
            case {"id": str(), "model": str(), "choices": [{"message": dict(message)} as choice]}:
                calls = message.get("tool_calls") or []
                if "role" in message and isinstance(calls, list) and all(map(_is_whole, calls)):
                    body.setdefault("system_fingerprint", None)
                    choice.setdefault("logprobs", None)
                    if body.get("usage") != {}:
                        return _Completion(copy, copy.headers, body)
    return None


def _is_whole(call: object) -> bool:
    match call:
        case {"id": str(), "type": "function", "function": {"name": str(), "arguments": str()}}:
            return True
    return False


def _new_socket(options: Any, address: aiohttp.AddrInfoType) -> socket.socket:
    family, kind, protocol, _, _ = address
    made = socket.socket(family, kind, protocol)
    for option in options:
        made.setsockopt(*option)
    return made
