"""An OpenAPI document, and the references that lead through it and out of it."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import urldefrag, urljoin, urlsplit
from urllib.request import url2pathname

from referencing import Registry, Resource
from referencing.exceptions import Unresolvable

from moot.errors import InputError, Problem
from moot.files.text import shown
from moot.tools.openapi.source import named, read_file, read_url
from moot.tools.web import Hosts, web_url

MAX_FILES = 5_000

Node = dict[str, Any]

_PACKAGE = re.compile(r"(?:@[\w-]+/)?[\w-]+(?:@[\w.-]+)?")
_RESOLVER = Registry[Any]().resolver()


def mapping(value: Any) -> Node:
    """The value where it is a map. Published documents hold every kind of slip."""
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


class Document:
    def __init__(
        self, source: str | Path, allowed: list[str], root: Path | None, timeout: float
    ) -> None:
        self.url = web_url(source) if isinstance(source, str) else None
        self._hosts, self._timeout = Hosts(allowed, self.url), timeout
        self._files: dict[str, Any] = {}
        self._targets: dict[str, Any] = {}
        self._root: Path | None = None
        if self.url:
            self.name = named(self.url)
            value, self.url = read_url(self.url, self._hosts, timeout)
            self._uri = urldefrag(str(self.url)).url
        else:
            path = _path(source)
            self.name, value = shown(path), read_file(path)
            self._root = (root or path.resolve().parent).expanduser().resolve()
            self._uri = path.resolve().as_uri()
        self.value = mapping(value)
        version = str(self.value.get("openapi") or self.value.get("swagger") or "")
        if not version:
            raise self.error("is not an OpenAPI document: it has no 'openapi' or 'swagger' key.")
        if version.split(".")[0] not in ("2", "3"):
            raise self.error(f"is OpenAPI {version[:20]}. Convert it to 2.0, 3.0 or 3.1.")
        self.swagger = version.startswith("2")
        self._add(self._uri, value)

    def error(self, message: str) -> InputError:
        return InputError(Problem(message, self.name))

    def follow(self, value: Any) -> Node:
        """A map with its references followed. Keys beside a reference win."""
        node, seen = mapping(value), set()
        while isinstance(reference := node.get("$ref"), str):
            if reference in seen:
                raise self._broken(reference, "leads back to itself. Point it at a definition")
            seen.add(reference)
            node = mapping(self.target(reference)) | {k: v for k, v in node.items() if k != "$ref"}
        return node

    def target(self, reference: str) -> Any:
        if reference not in self._targets:
            uri, _, pointer = reference.partition("#")
            if uri not in self._files:
                self._add(uri, self._read(uri))
            if reference not in self._targets:  # the file may have declared it as an anchor
                self._targets[reference] = self._at(self._files[uri], pointer, reference)
        return self._targets[reference]

    def _at(self, value: Any, pointer: str, reference: str) -> Any:
        if not pointer:
            return value
        try:
            path = f"/{pointer.removeprefix('/')}"
            return Resource.opaque(value).pointer(path, _RESOLVER).contents
        except (Unresolvable, TypeError, ValueError):
            raise self._broken(reference, "points to nothing. Correct it") from None

    def _read(self, uri: str) -> Any:
        if len(self._files) > MAX_FILES:
            raise self.error(f"refers to more than {MAX_FILES:,} files. Bundle it into one.")
        if url := web_url(uri):
            if not self._hosts.allows(url):
                fix = f"Allow it with --allow-host {url.netloc.decode()}"
                raise self._broken(named(url), f"is on another host. {fix}")
            return read_url(url, self._hosts, self._timeout)[0]
        parts = urlsplit(uri)
        if parts.scheme != "file" or parts.netloc or "%00" in uri or not self._root:
            raise self._broken(uri, "is neither an http(s) URL nor a file beside the document")
        path = Path(url2pathname(parts.path)).resolve()
        if not path.is_relative_to(self._root):
            fix = "Name a folder that holds both with --root"
            raise self._broken(shown(path), f"is outside the document's folder. {fix}")
        return read_file(path)

    def _broken(self, reference: str, cause: str) -> InputError:
        short = reference.removeprefix(self._uri) or reference
        return self.error(f"the reference '{short[:200]}' {cause}.")

    def _add(self, uri: str, value: Any) -> None:
        """Make a file's references absolute, so that its parts can be moved about freely."""
        self._files[uri] = value
        pending: list[tuple[Any, str, str]] = [(mapping(value) or listed(value), uri, uri)]
        while pending:
            node, base, scope = pending.pop()
            if isinstance(node, dict):
                if isinstance(node.get("$id"), str) and web_url(node["$id"]):
                    base = node["$id"].partition("#")[0]
                    self._files.setdefault(base, node)
                if "$defs" in node and node is not value and "$defs" not in value:
                    # A schema pasted in whole still refers to its own definitions as `#/$defs`.
                    scope = f"schema:{id(node)}"
                    self._files[scope] = node
                if isinstance(node.get("$anchor"), str):
                    self._targets[f"{uri}#{node['$anchor']}"] = node
                if isinstance(reference := node.get("$ref"), str):
                    home = scope if reference.startswith("#/$defs/") else uri
                    local = reference.startswith("#")
                    node["$ref"] = home + reference if local else self._join(base, reference)
                node = node.values()
            pending += [(item, base, scope) for item in node if isinstance(item, dict | list)]

    def _join(self, base: str, reference: str) -> str:
        try:
            return urljoin(base, reference.replace("\\", "/"))
        except ValueError:
            raise self._broken(reference, "is not a valid address. Correct it") from None


def _path(source: str | Path) -> Path:
    text = str(source)
    if "://" in text:
        raise InputError(f"'{text}' is not a valid http or https URL. Give one, or a file.")
    path = Path(source).expanduser()
    if _PACKAGE.fullmatch(text) and not path.exists():
        raise InputError(
            f"There is no file called '{text}'. If it is an OpenPM package, give the URL of its "
            "OpenAPI document instead: moot does not look packages up."
        )
    return path
