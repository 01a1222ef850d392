"""One live call: arguments to a request, and the answer to text."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

import httpx

from moot.errors import InputError
from moot.files.json import storable, to_json
from moot.tools.openapi.arguments import NO_BODY, Arguments
from moot.tools.openapi.document import Node, mapping
from moot.tools.openapi.keys import Key, Slot
from moot.tools.openapi.operations import FORM, MULTIPART, TEMPLATE, Content, is_json
from moot.tools.openapi.styles import joined, pairs, text_of
from moot.tools.tool import Args, OutcomeUnknown, ToolError, for_sending
from moot.tools.web import READS, UNKNOWN, Answer, Hosts, fetch, observation

MAX_ERROR_CHARACTERS = 2_000

_CONTROL = re.compile("[\0-\x08\n-\x1f\x7f\x85\u2028\u2029]")
_SLASH = re.compile(r"[/\\]")
_SLASH_MARKS = ("allowReserved", "x-multi-segment", "x-ms-skip-url-encoding")


@dataclass(frozen=True, repr=False)
class Call:
    method: str
    server: httpx.URL | None
    path: str
    arguments: Arguments
    accept: str | None
    key: Key
    slots: list[Slot]
    hosts: Hosts
    timeout: float

    async def send(self, args: Args) -> str:
        try:
            self.key.check()
            request = self._request(args)
        except (InputError, httpx.InvalidURL, UnicodeError) as error:
            raise ToolError(observation(f"Nothing was sent. {error}")) from None
        sign = partial(self.key.sign, self.slots)
        return _text(await fetch(request, self.hosts, self.timeout, sign=sign), self.method)

    def _request(self, args: Args) -> httpx.Request:
        if not self.server:
            raise InputError("The API has no server. The user can give one with --base-url.")
        in_path: dict[str, str] = {}
        query: list[tuple[str, str]] = []
        cookies: list[tuple[str, str]] = []
        headers = {"Accept": self.accept} if self.accept else {}
        for key, parameter in self.arguments.parameters.items():
            name, place, value = parameter["name"], parameter["in"], args.get(key)
            if place == "path":
                in_path[name] = _segment(key, value, parameter)
            elif value is not None and place == "header":
                headers[name] = joined(name, value, parameter, str).strip(" \t")
            elif value is not None:
                (query if place == "query" else cookies).extend(pairs(name, value, parameter))
        if cookies:
            headers["Cookie"] = "; ".join(map("=".join, cookies))
        body: dict[str, Any] = {}
        content, value = self.arguments.content, self.arguments.body(args)
        if (secret := self.key.fields(self.slots)) and value is NO_BODY:
            value = secret
        elif isinstance(value, dict):
            value = value | secret
        if content and value is not NO_BODY:
            body = _body(value, content, self.arguments.files)
            headers |= {} if "files" in body else {"Content-Type": content.media_type}
        if broken := [name for name, text in headers.items() if _CONTROL.search(name + text)]:
            raise InputError(f"The header {broken[0]!r} cannot hold line breaks or control codes.")
        raw = [(name.encode(), storable(text).encode()) for name, text in headers.items()]
        url = _url(self.server, self.path, in_path, query)
        return httpx.Request(self.method, url, headers=raw, **body)


def _segment(key: str, value: Any, parameter: Node) -> str:
    text = joined(parameter["name"], value, parameter)
    pieces = _SLASH.split(unquote(text))
    # Encoding a slash is not enough: many servers, FastAPI's among them, decode before routing.
    if len(pieces) > 1 and not _takes_slashes(parameter):
        raise InputError(f"'{key}' is one part of a path, so it cannot hold a slash.")
    if any(piece.partition(";")[0] in (".", "..") or not piece for piece in pieces):
        raise InputError(f"'{key}' is part of a path, so it cannot be empty, '.' or '..'.")
    return text


def _takes_slashes(parameter: Node) -> bool:
    schema = parameter["schema"]
    marked = any(parameter.get(mark) is True for mark in _SLASH_MARKS)
    shown = [parameter.get("example"), *map(schema.get, ("enum", "examples", "default"))]
    return marked or schema.get("format") == "path" or "/" in str(shown)


def _url(
    server: httpx.URL, template: str, values: dict[str, str], query: list[tuple[str, str]]
) -> httpx.URL:
    # Documents tell apart operations on one path by adding a fragment or a fixed query to it.
    parts = TEMPLATE.split(template.partition("#")[0])
    text = "".join(
        values[part] if n % 2 else quote(part, safe="/?%:@!$&'()*+,;=")
        for n, part in enumerate(parts)
    )
    path, _, fixed = text.partition("?")
    base, _, standing = server.raw_path.decode().partition("?")
    asked = "&".join(filter(None, [standing, fixed, *map("=".join, query)]))
    target = f"{base.rstrip('/')}/{path.removeprefix('/')}{'?' if asked else ''}{asked}"
    return server.copy_with(raw_path=target.encode())


def _body(value: Any, content: Content, files: set[str]) -> dict[str, Any]:
    """The arguments for httpx that carry the body."""
    if is_json(content.media_type):
        return {"content": storable(to_json(for_sending(value))).encode()}
    if content.media_type not in (FORM, MULTIPART) or not isinstance(value, dict):
        return {"content": text_of(value).encode()}
    fields = [(k, v, mapping(content.encoding.get(k))) for k, v in value.items() if v is not None]
    if content.media_type == FORM:
        spelled = (pairs(k, v, how | {"as_json": _as_json(how)}) for k, v, how in fields)
        return {"content": "&".join("=".join(p) for found in spelled for p in found).encode()}
    return {"files": [part for k, v, how in fields for part in _parts(k, v, how, k in files)]}


def _as_json(how: Node) -> bool:
    return is_json(str(how.get("contentType")))


def _parts(name: str, value: Any, how: Node, is_file: bool) -> list[tuple[str, Any]]:
    """A file's argument is its content. It is never a path, so no local file can be sent."""
    if not is_file and how.keys() & {"style", "explode"}:
        return [(key, (None, text.encode())) for key, text in pairs(name, value, how, str)]
    declared = _CONTROL.sub("", str(how.get("contentType", ""))).partition(",")[0]
    parts = []
    for item in value if isinstance(value, list) and not _as_json(how) else [value]:
        implied = "application/json" if isinstance(item, dict | list) else None
        kind = declared if declared and "*" not in declared else implied
        parts.append((name, (name if is_file else None, text_of(item).encode(), kind)))
    return parts


def _text(answer: Answer, method: str) -> str:
    wrote = method not in READS
    status = answer.status_line
    if location := answer.headers.get("location"):
        status += f" (Location: {location})"
    if answer.status < 300 or (wrote and answer.status == 303):
        return observation(answer.text if answer.body.strip() else status)
    message = observation(f"{status}: {answer.text}".strip(": \n"), MAX_ERROR_CHARACTERS)
    # A gateway cannot say what the server behind it did, and a 302 may mean done or log in.
    if wrote and answer.status in (302, 502, 504):
        raise OutcomeUnknown(f"{message}\n{UNKNOWN}")
    raise ToolError(message)
