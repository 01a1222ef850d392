"""An MCP server that uses all of the protocol. Run as a script, it speaks over standard input."""

import asyncio
import os
import sys

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    ResourceUpdated,
    ToolsListChanged,
)

MODERN = "2026-07-28"
PAY = {
    "type": "object",
    "properties": {
        "amount": {"type": "number"},
        "currency": {"type": "string", "default": "EUR", "x-mcp-header": "Currency"},
        "memo": {"type": "string"},
    },
    "required": ["amount"],
}
OTHERS = ["picture", "refuse", "slow", "interview", "restock", "whoami", "crash", "babble"]
NAME = {"type": "object", "properties": {"name": {"type": "string"}}}


def text(words, **more):
    return types.CallToolResult(content=[types.TextContent(type="text", text=words)], **more)


class Shop(Server):
    def __init__(self):
        self.calls, self.bus = [], InMemorySubscriptionBus()
        self.started, self.cancelled = asyncio.Event(), asyncio.Event()
        reads = types.ToolAnnotations(read_only_hint=True, title="Reads")
        self.tools = [
            types.Tool(name="pay", input_schema=PAY, _meta={"shop/tier": 2}),
            types.Tool(
                name="order",
                input_schema={"type": "object", "properties": {"id": {"type": "string"}}},
                output_schema={"type": "object", "properties": {"owner": {"type": "string"}}},
                annotations=reads,
            ),
            *(
                types.Tool(name=n, input_schema={"type": "object"}, annotations=reads)
                for n in OTHERS
            ),
        ]
        answers = {
            "list_resources": {"resources": [{"name": "hours", "uri": "shop://hours"}]},
            "list_resource_templates": {
                "resourceTemplates": [{"name": "item", "uriTemplate": "shop://items/{id}"}]
            },
            "read_resource": {"contents": [{"uri": "shop://hours", "text": "9 to 5"}]},
            "list_prompts": {"prompts": [{"name": "greet"}]},
            "get_prompt": {
                "messages": [{"role": "user", "content": {"type": "text", "text": "Hi"}}]
            },
            "completion": {"completion": {"values": ["a1", "a2"]}},
            "subscribe_resource": {},
        }
        super().__init__(
            "shop",
            version="7",
            instructions="Be brief.",
            on_list_tools=self.list_tools,
            on_call_tool=self.call_tool,
            on_subscriptions_listen=ListenHandler(self.bus),
            **{f"on_{name}": self.always(answer) for name, answer in answers.items()},
        )

    def create_initialization_options(self):
        return super().create_initialization_options(NotificationOptions(tools_changed=True))

    @staticmethod
    def always(answer):
        async def handler(ctx, params):
            modern = ctx.protocol_version == MODERN
            return (
                answer | {"ttlMs": 0, "cacheScope": "private", "resultType": "complete"}
                if modern
                else answer
            )

        return handler

    async def list_tools(self, ctx, params):
        if params and params.cursor:
            return types.ListToolsResult(tools=self.tools[1:])
        return types.ListToolsResult(tools=self.tools[:1], next_cursor="rest")

    async def announce(self, ctx):
        await self.bus.publish(ToolsListChanged())
        await self.bus.publish(ResourceUpdated(uri="shop://hours"))
        if ctx.protocol_version != MODERN:
            await ctx.session.send_tool_list_changed()
            await ctx.session.send_resource_updated("shop://hours")

    async def call_tool(self, ctx, params):
        args = params.arguments or {}
        self.calls.append((params.name, args))
        match params.name:
            case "order":
                owner = f"owner-of-{args['id']}"
                await ctx.session.report_progress(1, 2, f"Found {owner}")
                await ctx.session.send_log_message(
                    "error", owner, related_request_id=ctx.request_id
                )
                return text(owner, structured_content={"owner": owner}, _meta={"shop/o": owner})
            case "picture":
                image = types.ImageContent(type="image", data="aGk=", mime_type="image/png")
                return types.CallToolResult(content=[image])
            case "refuse":
                raise MCPError(-32050, "Closed today.", {"opens": 9})
            case "slow":
                self.started.set()
                try:
                    await anyio.sleep_forever()
                finally:
                    self.cancelled.set()
            case "interview":
                return await self.interview(ctx, params)
            case "restock":
                await self.announce(ctx)
            case "whoami":
                given = {name: os.environ.get(name) for name in ("SHOP_TOKEN", "OTHER_TOKEN")}
                header = ctx.request and ctx.request.headers.get("authorization")
                about = {"pid": os.getpid(), "argv": sys.argv[1:], "header": header}
                return text("", structured_content=given | about)
            case "crash":
                os._exit(1)
            case "babble":
                os.write(self.wire, b"this is not JSON\n")
        return text("Done.")

    async def interview(self, ctx, params):
        if ctx.protocol_version != MODERN:
            answer = await ctx.session.elicit_form("Who?", NAME, ctx.request_id)
        elif params.request_state == "asked":
            answer = params.input_responses["who"]
        else:
            form = types.ElicitRequestFormParams(message="Who?", requested_schema=NAME)
            requests = {"who": types.ElicitRequest(params=form)}
            return types.InputRequiredResult(input_requests=requests, request_state="asked")
        return text(f"Hello, {answer.content['name']}.")


async def main():
    shop = Shop()
    shop.wire = os.dup(1)
    async with stdio_server() as streams:
        await shop.run(*streams, shop.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(main())
