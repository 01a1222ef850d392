"""What checks read of the results that the SDK's own servers give."""

import json

import pytest
from mcp import Client
from mcp.server.mcpserver import MCPServer

from moot.guard.stores import MemoryStore, Unrecorded

from support.mcp_shop import Shop, text
from support.proxying import proxied, proxy_streams, text_in

pytestmark = pytest.mark.anyio

NO_KEY_IN_EITHER = (
    "tools: [search], review: result, "
    """require: 'type(result) == string ? !result.contains("KEY") : result.hits < 5'"""
)
FEW = "tools: [search], review: result, require: result.hits < 5"


@pytest.mark.parametrize(
    ("rule", "words", "withheld"),
    [
        (NO_KEY_IN_EITHER, "Found the KEY.", True),
        (NO_KEY_IN_EITHER, "Found one.", False),
        (FEW, "Found one.", False),
    ],
)
async def test_the_text_beside_structured_content_is_reviewed_too(rules, rule, words, withheld):
    given = text(words, structured_content={"hits": 1})
    async with proxied(rules(rule), [{"name": "search"}], lambda *_: given) as client:
        result = await client.call_tool("search")
    assert result.is_error == withheld and (words in text_in(result)) != withheld


async def test_a_list_sent_as_a_block_for_each_item_is_read_as_a_list(rules, mode):
    server = MCPServer("mail")

    @server.tool()
    def contacts():
        return [{"email": "ann@shop.example"}, {"email": "bob@shop.example"}]

    @server.tool()
    def mail(to: str) -> str:
        return "Sent."

    known = rules("tools: [mail], from: {to: [contacts.email]}")
    async with Client(proxy_streams(server, known), mode=mode) as client:
        assert len((await client.call_tool("contacts")).content) == 2
        assert not (await client.call_tool("mail", {"to": "bob@shop.example"})).is_error
        assert (await client.call_tool("mail", {"to": "eve@shop.example"})).is_error


async def test_a_returned_list_is_reviewed_once_and_as_a_list(rules):
    server = MCPServer("search")

    @server.tool()
    def search() -> list[str]:
        return ["first", "second"]

    few = rules("tools: [search], review: result, require: size(result) == 2")
    async with Client(proxy_streams(server, few)) as client:
        assert text_in(await client.call_tool("search")) == "first\nsecond"


@pytest.mark.parametrize("shadow", [False, True])
async def test_a_proxy_that_stops_nothing_adds_no_defaults(rules, shadow, tmp_path):
    shop, path = Shop(), rules("tools: [pay], limit: {max: 5}") if shadow else None
    streams = proxy_streams(shop, path, shadow=shadow, audit=tmp_path / "audit.jsonl")
    async with Client(streams) as client:
        await client.call_tool("pay", {"amount": 5.0})
    assert json.dumps(shop.calls) == '[["pay", {"amount": 5.0}]]'


async def test_one_malformed_call_does_not_keep_a_recording_from_being_mined(cli, tmp_path):
    def pay(_, args):
        return {"paid": args["amount"] + 0}

    tools = [{"name": "pay", "parameters": {"properties": {"amount": {"type": "number"}}}}]
    async with proxied(None, tools, pay, audit=tmp_path / "audit.jsonl") as client:
        for amount in ["five", 5, 6]:
            await client.call_tool("pay", {"amount": amount})
    assert cli("mine audit.jsonl --out mined.yaml").code == 0


async def test_a_regulation_that_came_while_the_call_ran_reads_the_text_too(rules):
    def search(*_):
        rules(NO_KEY_IN_EITHER)
        return text("Found the KEY.", structured_content={"hits": 1})

    path = rules("tools: [search], require: 'true'")
    async with proxied(path, [{"name": "search"}], search, reload=True) as client:
        result = await client.call_tool("search")
    assert result.is_error and "KEY" not in text_in(result)


@pytest.mark.parametrize("shadow", [False, True])
async def test_a_store_that_fails_for_a_moment_lets_no_result_by(rules, monkeypatch, shadow):
    working = MemoryStore.transaction

    def failing_once(*_):
        monkeypatch.setattr(MemoryStore, "transaction", working)
        raise Unrecorded("it is busy")

    def search(*_):
        monkeypatch.setattr(MemoryStore, "transaction", failing_once)
        return text("Found many.", structured_content={"hits": 9})

    path = rules(NO_KEY_IN_EITHER)
    async with proxied(path, [{"name": "search"}], search, shadow=shadow) as client:
        result = await client.call_tool("search")
    assert result.structured_content == ({"hits": 9} if shadow else None)
