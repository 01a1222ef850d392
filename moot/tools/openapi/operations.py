"""A document's operations, with OpenAPI 2.0's told in the terms of 3."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urljoin

from moot.errors import suggest
from moot.records.trajectory import REPLY
from moot.tools.names import unique
from moot.tools.openapi.document import Document, Node, listed, mapping
from moot.tools.tool import valid_name

FORM, MULTIPART, JSON = (
    "application/x-www-form-urlencoded",
    "multipart/form-data",
    "application/json",
)
PLACES = ("path", "query", "header", "cookie")
TEMPLATE = re.compile(r"\{([^{}]+)\}")

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_COLLECTIONS = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}


@dataclass(frozen=True)
class Content:
    media_type: str
    schema: Any
    required: bool
    encoding: Node


@dataclass
class Operation:
    name: str
    method: str
    path: str
    node: Node
    item: Node
    document: Document

    @property
    def labels(self) -> list[str]:
        """What a user may choose it by."""
        return [self.name, f"{self.method} {self.path}", *map(str, listed(self.node.get("tags")))]

    @property
    def description(self) -> str:
        texts = (self.node.get(key) or self.item.get(key) for key in ("summary", "description"))
        sentences = dict.fromkeys(" ".join(str(text).split()).rstrip(".") for text in texts if text)
        text = ". ".join(sentences) + "." if sentences else f"{self.method} {self.path}"
        text = f"Deprecated. {text}" if self.node.get("deprecated") is True else text
        return text if len(text) <= 1024 else f"{text[:1021]}..."  # some providers' limit

    @cached_property
    def _declared(self) -> list[Node]:
        given = [*listed(self.item.get("parameters")), *listed(self.node.get("parameters"))]
        found: dict[tuple[str, str], Node] = {}
        for parameter in map(self.document.follow, given):
            name, place = str(parameter.get("name") or ""), str(parameter.get("in")).strip().lower()
            if name and place not in (*PLACES, "body", "formdata"):
                raise self.document.error(
                    f"the parameter '{name}' has 'in: {parameter.get('in')}'. "
                    f"{suggest(place, PLACES)}"
                )
            if name or place == "body":
                key = (place, name.lower() if place == "header" else name)
                found[key] = parameter | {"name": name, "in": place}
        return list(found.values())

    @cached_property
    def parameters(self) -> list[Node]:
        """Those of the path, query, headers and cookies. The path's own template decides its."""
        declared = [_modern(p) for p in self._declared if p["in"] in PLACES]
        in_path = {p["name"]: p for p in declared if p["in"] == "path"}
        text = {"in": "path", "schema": {"type": "string"}}
        names = dict.fromkeys(TEMPLATE.findall(self.path.partition("#")[0]))
        path = [in_path.get(name, text) | {"name": name, "required": True} for name in names]
        return path + [p for p in declared if p["in"] != "path"]

    @property
    def body(self) -> Content | None:
        if request := self.document.follow(self.node.get("requestBody")):
            return _content(request)
        offered = listed(self.node.get("consumes") or self.document.value.get("consumes"))
        if whole := next((p for p in self._declared if p["in"] == "body"), None):
            return _content(whole | {"content": dict.fromkeys(map(str, offered or [JSON]), whole)})
        if not (fields := {p["name"]: p for p in self._declared if p["in"] == "formdata"}):
            return None
        files = any(field.get("type") == "file" for field in fields.values())
        multipart = files or (MULTIPART in offered and FORM not in offered)
        required = any(field.get("required") is True for field in fields.values())
        styles = {name: _modern(f) for name, f in fields.items() if f.get("type") == "array"}
        schema = {"type": "object", "properties": fields}
        return Content(MULTIPART if multipart else FORM, schema, required, styles)

    @property
    def result(self) -> Content | None:
        responses = mapping(self.node.get("responses"))
        codes = sorted(code for code in responses if code.startswith("2"))
        for code in codes or ["default"]:
            response = self.document.follow(responses.get(code))
            if "schema" in response:
                offered = listed(self.node.get("produces") or self.document.value.get("produces"))
                response = {"content": dict.fromkeys(map(str, offered or [JSON]), response)}
            if content := _content(response):
                return content
        return None

    @property
    def server(self) -> str | None:
        """Its own server, where that is not the document's."""
        own = listed(self.node.get("servers")) or listed(self.item.get("servers"))
        return _first_server(own, self.document) if own else None


def operations(document: Document) -> Iterator[Operation]:
    taken = {REPLY}
    paths = document.value.get("paths") or {}
    if not isinstance(paths, dict):
        raise document.error("'paths' must be a map from each path to its operations.")
    for path, raw in paths.items():
        item = {} if path.startswith("x-") else document.follow(raw)
        for method, given in item.items():
            if method.lower() not in _METHODS or not isinstance(given, dict):
                continue
            node = document.follow(given)
            name = valid_name(str(node.get("operationId") or ""))
            if not name.strip("_-"):
                name = valid_name("_".join([method.lower(), *re.findall("[A-Za-z0-9]+", path)]))
            taken.add(name := unique(name, taken))
            yield Operation(name, method.upper(), path, node, item, document)


def server_of(document: Document) -> str:
    value = document.value
    if not document.swagger:
        return _first_server(listed(value.get("servers")), document)
    path = "/" + str(value.get("basePath") or "").lstrip("/")
    if not value.get("host"):
        return _first_server([{"url": path}], document)
    schemes = listed(value.get("schemes")) or [document.url.scheme if document.url else "https"]
    return f"{'https' if 'https' in schemes else 'http'}://{value['host']}{path}"


def is_json(media_type: str) -> bool:
    return media_type.partition(";")[0].strip().lower().endswith(("/json", "+json"))


def _first_server(servers: list[Any], document: Document) -> str:
    server = mapping(next(iter(servers), None))
    url = str(server.get("url") or "/")
    for name, variable in mapping(server.get("variables")).items():
        choices = [mapping(variable).get("default"), *listed(mapping(variable).get("enum"))]
        if (value := next((c for c in choices if c is not None), None)) is not None:
            url = url.replace(f"{{{name}}}", str(value))
    try:
        return urljoin(str(document.url.copy_with(userinfo=b"") if document.url else ""), url)
    except ValueError:
        return url


def _modern(parameter: Node) -> Node:
    """A parameter with its schema and style where OpenAPI 3 has them."""
    if content := _content(parameter):
        return parameter | {"schema": content.schema, "as_json": is_json(content.media_type)}
    if "schema" in parameter:
        return parameter
    collection = str(parameter.get("collectionFormat"))
    style = {"style": _COLLECTIONS.get(collection), "explode": collection == "multi"}
    return parameter | {"schema": parameter} | style


def _content(holder: Node) -> Content | None:
    """Of the media types on offer, the one that a model writes best."""

    def rank(media_type: str) -> int:
        bare = media_type.partition(";")[0].strip().lower()
        kinds = [bare == JSON, is_json(bare) or bare == "*/*", bare == FORM, bare == MULTIPART]
        return [*kinds, True].index(True)

    if not (offered := mapping(holder.get("content"))):
        return None
    best = min(offered, key=rank)
    media = mapping(offered[best])
    media_type = {1: JSON if "*" in best else best, 2: FORM, 3: MULTIPART}.get(rank(best), best)
    required = holder.get("required") is True
    return Content(media_type, media.get("schema"), required, mapping(media.get("encoding")))
