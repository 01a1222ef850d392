"""Malformed requests and servers that misbehave, message by message."""

import asyncio
import io
import json
from contextlib import asynccontextmanager
from types import SimpleNamespace

import anyio
import pytest
from mcp import Client, types
from mcp.shared.memory import create_client_server_memory_streams
from mcp.shared.message import SessionMessage

from moot.errors import InputError
from moot.proxy import stdio, upstream
from moot.tools.mcp import McpServer, mcp_server

from support.proxying import proxy_streams

pytestmark = pytest.mark.anyio

SMALL = "tools: [pay], require: args.amount <= 100"
PAY = {"name": "pay", "arguments": {"amount": 1}}
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "c", "version": "1"},
}
OPENED = {
    "protocolVersion": "2025-06-18",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "old", "version": "1"},
}
TOOLS = [{"name": "pay", "inputSchema": {"type": "object", "properties": {"amount": {}}}}]
DIES, RUBBISH = object(), ValueError("not JSON")


def message(**fields):
    return SessionMessage(
        types.jsonrpc_message_adapter.validate_python({"jsonrpc": "2.0"} | fields)
    )


class OldServer:
    """It knows only the handshake, and answers each call with the next of `results`."""

    def __init__(self, *results):
        self.results, self.received, self.hangs = list(results), [], False
        self.server = McpServer("'old'", self.transport)

    @property
    def calls(self):
        return [each.params for each in self.received if each.method == "tools/call"]

    @asynccontextmanager
    async def transport(self):
        async with (
            create_client_server_memory_streams() as (near, far),
            anyio.create_task_group() as tasks,
        ):
            tasks.start_soon(self.serve, *far)
            yield near
            tasks.cancel_scope.cancel()

    async def serve(self, reading, writing):
        opened = OPENED | {"capabilities": {"tools": {}, "tasks": {"list": {}}}}
        known = {"initialize": opened, "tools/list": {"tools": TOOLS}, "logging/setLevel": {}}
        async for item in reading:
            self.received.append(asked := item.message)
            if self.hangs or not hasattr(asked, "id"):
                continue
            result = (
                self.results.pop(0) if asked.method == "tools/call" else known.get(asked.method)
            )
            if result is DIES:
                await writing.aclose()
            elif result is RUBBISH:
                await writing.send(RUBBISH)
            elif result is None:
                await writing.send(message(id=asked.id, error={"code": -32601, "message": "No."}))
            else:
                await writing.send(message(id=asked.id, result=result))


@asynccontextmanager
async def session(old, path, **options):
    async with (
        proxy_streams(old.server, path, options=options) as (reading, writing),
        asyncio.timeout(10),
    ):

        async def ask(method, params, *, answered=True):
            await writing.send(
                message(method=method, params=params, **{"id": 1} if answered else {})
            )
            return answered and (await reading.receive()).message.model_dump(exclude_unset=True)

        yield ask


async def test_a_client_falls_back_to_the_version_that_an_old_server_speaks(rules):
    old = OldServer({"content": []})
    async with Client(proxy_streams(old.server, rules(SMALL))) as client:
        assert client.protocol_version == "2025-06-18"
        assert not (await client.call_tool("pay", {"amount": 1})).is_error


async def test_nothing_reaches_the_server_round_the_review(rules):
    old = OldServer({"content": []})
    async with session(old, rules(SMALL)) as ask:
        assert (await ask("initialize", HELLO))["result"] == OPENED
        for params in [{}, {"name": 5}, {"name": "pay", "arguments": '{"amount": 1}'}]:
            assert (await ask("tools/call", params))["error"]["code"] == types.INVALID_PARAMS
        assert (await ask("Tools/Call", PAY))["error"]["code"] == types.METHOD_NOT_FOUND
        await ask("tools/call", PAY, answered=False)
        more = {"Arguments": {"amount": 900}, "task": {}, "inputResponses": {}}
        assert (await ask("tools/call", PAY | more))["result"] == {"content": []}
    assert old.calls == [PAY]


@pytest.mark.parametrize(
    "failure", [DIES, RUBBISH, {"content": "x"}, {"task": {}}, {"content": [], "isError": "yes"}]
)
async def test_the_caller_is_told_and_the_proxy_goes_on(rules, failure, monkeypatch):
    monkeypatch.setattr(upstream, "SECONDS_AFTER_RUBBISH", 0.01)
    old = OldServer(failure, {"content": []})
    async with session(old, rules("tools: [pay], limit: {max: 2}")) as ask:
        await ask("initialize", HELLO)
        told = (await ask("tools/call", PAY))["result"]
        assert told["isError"] and "may have taken effect" in told["content"][0]["text"]
        assert (await ask("tools/call", PAY))["result"] == {"content": []}
        assert (await ask("tools/call", PAY))["result"]["isError"]
    assert len(old.calls) == 2


async def test_a_server_that_is_started_again_gets_the_same_session(rules):
    old = OldServer(DIES, {"content": []})
    async with session(old, rules(SMALL)) as ask:
        await ask("initialize", HELLO)
        await ask("logging/setLevel", {"level": "info"})
        await ask("tools/call", PAY)
        old.received.clear()
        await ask("tools/call", PAY)
    assert old.received[0].params == HELLO
    after = ["notifications/initialized", "logging/setLevel", "tools/list", "tools/call"]
    assert [each.method for each in old.received[1:]] == after


async def test_a_server_that_hangs_at_the_start_is_tried_again_and_still_linted(rules):
    old = OldServer()
    old.hangs = True
    async with session(old, rules("tools: [pay], require: args.sum < 5"), timeout=0.2) as ask:
        assert "no answer within 0.2 s" in (await ask("initialize", HELLO))["error"]["message"]
        old.hangs = False
        assert "result" in await ask("initialize", HELLO)
        assert "no longer fit" in str(await ask("tools/call", PAY))
    assert not old.calls


async def test_a_server_that_never_answered_is_bad_input(rules):
    old = OldServer()
    old.hangs = True
    with pytest.RaisesGroup(InputError, flatten_subgroups=True):
        async with session(old, rules(SMALL), timeout=0.05):
            pass


async def test_a_request_that_is_too_long_is_refused_and_the_next_is_read(monkeypatch, tmp_path):
    monkeypatch.setattr(stdio, "MAX_MESSAGE_BYTES", 100)
    ping = b'{"jsonrpc": "2.0", "id": %d, "method": "ping"%s}\n'
    lines = io.BytesIO(ping % (1, b" " * 100) + ping % (2, b""))
    with (tmp_path / "out").open("wb") as out:
        output = stdio._Output(out.fileno(), anyio.CancelScope())
        assert [each.message.id async for each in stdio._Input(lines, output)] == [2]
    assert json.loads((tmp_path / "out").read_text())["error"]["code"] == types.INVALID_REQUEST


async def test_with_no_constitution_a_server_that_cannot_start_is_the_requests_error():
    missing = SimpleNamespace(server=mcp_server(["no-such-server"]))
    async with session(missing, None) as ask:
        assert "no-such-server" in (await ask("initialize", HELLO))["error"]["message"]
