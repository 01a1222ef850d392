"""A client sees through the proxy what it sees of the bare server."""

import asyncio

import pytest
from mcp import Client, MCPError, types
from mcp.client._memory import InMemoryTransport

from support.mcp_shop import Shop
from support.proxying import proxy_streams, text_in

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:.*(deprecated|removed)")]

SMALL = "tools: [pay], require: args.amount <= 100"


async def name_is_ann(_, params):
    return types.ElicitResult(action="accept", content={"name": "Ann"})


async def everything(transport, mode):
    heard = []

    async def note(*told):
        heard.append(told)

    options = {"logging_callback": note, "log_level": "info", "elicitation_callback": name_is_ann}
    async with Client(transport, mode=mode, **options) as client:
        with pytest.raises(MCPError) as refused:
            await client.call_tool("refuse")
        item = types.ResourceTemplateReference(type="ref/resource", uri="shop://items/{id}")
        return [
            (client.protocol_version, client.server_info, client.instructions),
            client.server_capabilities,
            await client.list_tools(),
            await client.list_tools(cursor="rest"),
            await client.list_resources(),
            await client.list_resource_templates(),
            await client.read_resource("shop://hours"),
            await client.list_prompts(),
            await client.get_prompt("greet"),
            await client.complete(item, {"name": "id", "value": "a"}),
            await client.call_tool("order", {"id": "a1"}, progress_callback=note),
            await client.call_tool("picture"),
            await client.call_tool("interview"),
            refused.value.error,
            sorted(heard, key=len),
        ]


async def test_all_is_as_it_is_without_the_proxy(rules, mode):
    bare = await everything(InMemoryTransport(Shop()), mode)
    assert await everything(proxy_streams(Shop(), rules(SMALL)), mode) == bare
    assert len(bare[-1]) == 2
    assert (bare[0][0] == "2026-07-28") == (mode == "auto")


async def test_cancelling_reaches_the_server_and_the_call_stays_counted(rules, mode):
    shop, once = Shop(), rules("tools: [slow], limit: {max: 1}")
    async with Client(proxy_streams(shop, once), mode=mode) as client, asyncio.timeout(10):
        call = asyncio.create_task(client.call_tool("slow"))
        await shop.started.wait()
        call.cancel()
        await shop.cancelled.wait()
        assert (await client.call_tool("slow")).is_error


async def test_a_call_in_which_the_server_asks_counts_once(rules, mode):
    streams = proxy_streams(Shop(), rules("tools: [interview], limit: {max: 1}"))
    async with Client(streams, mode=mode, elicitation_callback=name_is_ann) as client:
        assert text_in(await client.call_tool("interview")) == "Hello, Ann."
        assert (await client.call_tool("interview")).is_error


async def test_the_server_asks_for_roots_and_a_sample(rules):
    class Curious(Shop):
        async def call_tool(self, ctx, params):
            (root,) = (await ctx.session.list_roots()).roots
            sample = await ctx.session.create_message([], max_tokens=5)
            words = f"{root.uri} {sample.content.text}"
            return types.CallToolResult(content=[types.TextContent(type="text", text=words)])

    async def roots(_):
        return types.ListRootsResult(roots=[types.Root(uri="file:///project")])

    async def sample(*_):
        content = types.TextContent(type="text", text="Hi")
        return types.CreateMessageResult(role="assistant", content=content, model="m")

    callbacks = {"list_roots_callback": roots, "sampling_callback": sample}
    async with Client(proxy_streams(Curious(), rules(SMALL)), mode="legacy", **callbacks) as client:
        assert text_in(await client.call_tool("picture")) == "file:///project Hi"


async def test_changes_reach_a_client_that_listens(rules):
    wanted = {"tools_list_changed": True, "resource_subscriptions": ["shop://hours"]}
    async with (
        Client(proxy_streams(Shop(), rules(SMALL))) as client,
        client.listen(**wanted) as events,
        asyncio.timeout(10),
    ):
        await client.call_tool("restock")
        seen = {type(await anext(events)).__name__ for _ in range(2)}
    assert seen == {"ToolsListChanged", "ResourceUpdated"}


async def test_changes_reach_a_client_that_shook_hands(rules):
    heard = asyncio.Queue()
    streams = proxy_streams(Shop(), rules(SMALL))
    async with Client(streams, mode="legacy", message_handler=heard.put) as client:
        await client.subscribe_resource("shop://hours")
        await client.call_tool("restock")
        seen = {(await asyncio.wait_for(heard.get(), 10)).method for _ in range(2)}
    assert seen == {"notifications/tools/list_changed", "notifications/resources/updated"}
