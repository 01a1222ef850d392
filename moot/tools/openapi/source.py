"""One file or URL, read as JSON or YAML."""

from pathlib import Path
from typing import Any

import httpx

from moot.concurrency import wait_for
from moot.errors import InputError, Problem
from moot.files.document import json_value
from moot.files.text import read_text, shown
from moot.files.yaml import YamlError, parse_yaml
from moot.tools.tool import ToolError
from moot.tools.web import Hosts, fetch

MAX_BYTES = 50_000_000
MAX_YAML_VALUES = 3_000_000


def read_file(path: Path) -> Any:
    return _parse(read_text(path, MAX_BYTES), shown(path))


def read_url(url: httpx.URL, hosts: Hosts, timeout: float) -> tuple[Any, httpx.URL]:
    """The value, and where it was found after redirects."""
    name = named(url)
    fetching = fetch(httpx.Request("GET", url), hosts, timeout, limit=MAX_BYTES)
    try:
        answer = wait_for(fetching, on="moot documents")
    except ToolError as error:
        raise InputError(Problem(str(error), name)) from None
    if answer.status != 200:
        message = f"answered {answer.status_line}. Check the URL, or save the document to a file."
        raise InputError(Problem(message, name))
    if answer.cut:
        message = f"is larger than the limit of {MAX_BYTES // 1_000_000} MB. Split it."
        raise InputError(Problem(message, name))
    return _parse(answer.text, name), answer.url


def named(url: httpx.URL) -> str:
    """A URL for messages, without the parts that may hold a credential."""
    return f"{url.scheme}://{url.netloc.decode()}{url.path}"


def _parse(text: str, name: str) -> Any:
    start = text.lstrip()[:1]
    if start == "<":
        message = "is a web page, not JSON or YAML. Give the document itself, often /openapi.json."
        raise InputError(Problem(message, name))
    if not start:
        raise InputError(Problem("is empty.", name))
    if start in "{[" or (name.lower().endswith(".json") and start in "/`"):
        try:
            return json_value(text, name)
        except InputError:
            if not name.lower().endswith((".yaml", ".yml")):
                raise
    try:
        return parse_yaml(text, MAX_YAML_VALUES).value
    except YamlError as error:
        raise InputError(Problem(str(error), name, error.line)) from None
