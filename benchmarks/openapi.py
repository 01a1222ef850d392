"""How long a document of 1,000 operations takes to load: python benchmarks/openapi.py"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import yaml

from moot.tools.openapi import load_api

RESOURCES, BUDGET = 200, 3.0


def schema(n: int) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/Thing{n % RESOURCES}"}


def document() -> dict[str, Any]:
    """Five operations on each resource, whose schemas refer to each other in circles of ten."""
    paths: dict[str, Any] = {}
    schemas: dict[str, Any] = {}
    for n in range(RESOURCES):
        fields = {f"field{i}": {"type": "string", "description": f"Field {i}."} for i in range(15)}
        own = {"properties": fields | {"next": schema(n // 10 * 10 + (n + 1) % 10)}}
        schemas[f"Thing{n}"] = {"allOf": [{"$ref": "#/components/schemas/Base"}, own]}
        content = {"content": {"application/json": {"schema": schema(n)}}}
        query = [
            {
                "name": f"q{i}",
                "in": "query",
                "description": "A filter.",
                "schema": {"type": "string"},
            }
            for i in range(8)
        ]
        read = {"parameters": query, "responses": {"200": {"description": "Done."} | content}}
        write = read | {"requestBody": {"required": True} | content}
        paths[f"/things{n}"] = {"get": read, "post": write}
        paths[f"/things{n}/{{id}}"] = {"get": read, "put": write, "delete": read}
    schemas["Base"] = {"type": "object", "properties": {"id": {"type": "string", "readOnly": True}}}
    return {"openapi": "3.0.3", "paths": paths, "components": {"schemas": schemas}}


def main() -> int:
    text = json.dumps(document(), indent=1)
    texts = {"api.json": text, "api.yaml": yaml.safe_dump(json.loads(text))}
    slowest = 0.0
    with tempfile.TemporaryDirectory() as folder:
        for name, content in texts.items():
            path = Path(folder, name)
            path.write_text(content)
            start = time.perf_counter()
            tools = load_api(path).tools
            loaded = time.perf_counter()
            command = [sys.executable, "-m", "moot", "tools", str(path), "--json"]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            print(
                f"{name}: {len(tools):,} tools from {len(content) / 1e6:.1f} MB in "
                f"{loaded - start:.2f} s; moot tools --json {time.perf_counter() - loaded:.2f} s"
            )
            slowest = max(slowest, loaded - start)
    return int(slowest > BUDGET)


if __name__ == "__main__":
    sys.exit(main())
