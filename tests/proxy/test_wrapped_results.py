"""Checks read what a tool's function returned, without the SDK's wrapper."""

import json

import anyio
import pytest
from pydantic import BaseModel

pytest.importorskip("mcp")

from mcp import Client
from mcp.server import MCPServer

from support import write
from support.proxying import proxy_streams

RULES = """
name: mail
facts: {order: {tool: order}}
regulations:
  - {id: known, text: Known people only., tools: [send], from: {to: [contacts.email]}}
  - {id: open, text: Open orders only., tools: [send], require: order.status == "open"}
  - {id: clean, text: No secrets., tools: [note], review: result,
     require: '!result.contains("secret")'}
  - {id: own, text: A class of its own., tools: [total], review: result, require: result.result < 9}
"""


class Contact(BaseModel):
    email: str


class TotalOutput(BaseModel):
    result: int


def test_lists_text_and_json_in_text_are_read_as_the_function_gave_them():
    server = MCPServer("mail")

    @server.tool()
    def contacts() -> list[Contact]:
        return [Contact(email="ann@mail.example")]

    @server.tool()
    def order() -> str:
        return json.dumps({"status": "open"})

    @server.tool()
    def note(text: str) -> str:
        return text

    @server.tool()
    def total() -> TotalOutput:
        return TotalOutput(result=3)

    @server.tool()
    def send(to: str) -> str:
        return "Sent."

    calls = [("contacts", {}), ("order", {}), ("total", {})]
    calls += [("send", {"to": f"{name}@mail.example"}) for name in ("ann", "eve")]
    calls += [("note", {"text": text}) for text in ("A plain note.", "A secret note.")]

    async def play():
        async with Client(proxy_streams(server, write("rules.yaml", RULES))) as client:
            return [await client.call_tool(*call) for call in calls]

    results = anyio.run(play)
    assert [r.is_error for r in results] == [False, False, False, False, True, False, True]
    assert results[0].structured_content == {"result": [{"email": "ann@mail.example"}]}
