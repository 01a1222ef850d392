"""An MCP server that enforces a constitution in front of another."""
