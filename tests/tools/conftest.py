import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from moot.tools.openapi import load_api
from moot.tools.tool import Tool

from support.loopback import Server, recording


@pytest.fixture
def server() -> Iterator[Server]:
    with recording() as running:
        yield running


@pytest.fixture
def other() -> Iterator[Server]:
    with recording() as running:
        yield running


@pytest.fixture
def written(tmp_path: Path) -> Callable[..., Path]:
    def write(paths: Any, **top: Any) -> Path:
        version = {} if "swagger" in top else {"openapi": "3.0.3"}
        path = tmp_path / "api.json"
        path.write_text(json.dumps(version | {"paths": paths} | top))
        return path

    return write


@pytest.fixture
def tool_of(written: Callable[..., Path], server: Server) -> Callable[..., Tool]:
    """The tool of a document with one operation, aimed at `server`."""

    def load(route: str, operation: Any = None, top: Any = None, **options: Any) -> Tool:
        method, path = route.split()
        document = written({path: {method.lower(): operation or {}}}, **top or {})
        [tool] = load_api(document, base_url=server.url, **options).tools.values()
        return tool

    return load
