"""The HTTP and MCP server behind `mnemolog serve`. `operations` is the table that all else is made from."""
