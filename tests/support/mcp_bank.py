"""A real MCP server. Run as a script, it speaks over standard input and output."""

import asyncio
import os

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations


def bank(paid: list[int]) -> MCPServer:
    server = MCPServer("bank", log_level="CRITICAL")

    @server.tool(name="bank.balance", annotations=ToolAnnotations(read_only_hint=True))
    def balance() -> dict[str, int]:
        """What is left."""
        return {"left": 100 - sum(paid)}

    @server.tool(structured_output=False)
    async def pay(amount: int, wait: float = 0) -> str:
        """Pay someone."""
        if amount > 100:
            raise ToolError("Too much.")
        paid.append(amount)
        await asyncio.sleep(wait)
        return "Paid."

    return server


if __name__ == "__main__":
    own = bank([])
    own.tool(name="crash")(lambda: os._exit(1))
    own.run()
