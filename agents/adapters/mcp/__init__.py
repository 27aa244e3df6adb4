"""The MCP server behind `mnemolog mcp`: `tools` and their `replies`, put together in `server`."""

from mnemolog.eventlog import extras

extras.require("mcp.server.mcpserver", "mcp")
