"""A whole API: its server, its key, and a tool for each operation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

import httpx

from moot.errors import InputError, suggest
from moot.tools.openapi.arguments import arguments_of
from moot.tools.openapi.call import Call
from moot.tools.openapi.document import Document, Node, mapping
from moot.tools.openapi.keys import Key
from moot.tools.openapi.operations import Operation, is_json, operations, server_of
from moot.tools.openapi.schemas import Schemas
from moot.tools.tool import Tool
from moot.tools.web import READS, Hosts, web_url

# Headers that belong to the transport, whatever a document declares.
_RESERVED = {"accept", "accept-encoding", "connection", "content-length", "content-type"}
_RESERVED |= {"cookie", "host", "transfer-encoding", "x-http-method-override"}


@dataclass(frozen=True)
class Api:
    title: str
    server: str | None
    tools: dict[str, Tool] = field(repr=False)
    key: Key = field(repr=False)

    def check_live(self) -> None:
        """Raises InputError unless the tools can really be called."""
        if not self.server:
            raise InputError(
                f"The document of {self.title} names no server that can be called. "
                "Give one with --base-url."
            )
        self.key.check()


def load_api(
    source: str | Path,
    *,
    base_url: str | None = None,
    key_variable: str | None = None,
    allowed_hosts: Sequence[str] = (),
    only: Sequence[str] = (),
    timeout: float = 30,
    root: Path | None = None,
) -> Api:
    """Read an OpenAPI document from a file or a URL.

    `only` holds globs over a tool's name, its tags, or "METHOD /path". A file's references stay
    inside `root`, which is its own folder unless given.
    """
    if base_url is not None and not _server(base_url):
        raise InputError(
            "--base-url must be an http or https URL, such as http://localhost:8000, "
            "with no user or password in it."
        )
    document = Document(source, list(allowed_hosts), root, timeout)
    every = list(operations(document))
    key = Key(key_variable, document, every)
    chosen = _chosen(every, only, document)
    own = (operation.server for operation in chosen if operation.server)
    declared = server_of(document) if document.value.get("servers") else next(own, None)
    server = _server(base_url or declared or server_of(document))
    hosts = Hosts(allowed_hosts, server)
    requests, responses = Schemas(document, requests=True), Schemas(document, requests=False)

    def tool(operation: Operation) -> Tool:
        def is_key(parameter: Node) -> bool:
            return key.carrier(operation, parameter) is not None

        offered = [p for p in operation.parameters if not (_reserved(p) or is_key(p))]
        arguments, result = arguments_of(operation, offered, requests, is_key), operation.result
        returns = responses.standalone(responses.convert(result.schema)) if result else None
        call = Call(
            method=operation.method,
            server=_server(operation.server) if operation.server and not base_url else server,
            path=operation.path,
            arguments=arguments,
            accept=_accept(result.media_type) if result else None,
            key=key,
            slots=key.slots(operation, arguments.key_fields),
            hosts=hosts,
            timeout=timeout,
        )
        return Tool(
            name=operation.name,
            description=operation.description,
            parameters=arguments.schema,
            returns=returns or None,
            read_only=operation.method in READS,
            send=call.send,
        )

    tools = {}
    for operation in chosen:
        try:
            tools[operation.name] = tool(operation)
        except InputError as error:
            note = f" It is needed by {operation.method} {operation.path}."
            raise InputError(
                *(replace(p, message=p.message + note) for p in error.problems)
            ) from None
    title = str(mapping(document.value.get("info")).get("title") or document.name)
    return Api(title, str(server).rstrip("/") if server else None, tools, key)


def _server(text: str) -> httpx.URL | None:
    url = web_url(text.strip())
    return url if url and not url.userinfo and "{" not in text else None


def _reserved(parameter: Node) -> bool:
    return parameter["in"] == "header" and parameter["name"].lower() in _RESERVED


def _accept(media_type: str) -> str | None:
    return f"{media_type}, */*;q=0.8" if is_json(media_type) else None


def _chosen(every: list[Operation], globs: Sequence[str], document: Document) -> list[Operation]:
    names: set[str] = set()
    for glob in globs:
        found = {o.name for o in every if any(_matches(label, glob) for label in o.labels)}
        if not found:
            hint = suggest(glob, (label for operation in every for label in operation.labels))
            raise document.error(f"no operation matches '{glob}'. {hint}")
        names |= found
    return [operation for operation in every if operation.name in names or not globs]


def _matches(label: str, glob: str) -> bool:
    return label == glob or fnmatchcase(label.lower(), glob.lower())
