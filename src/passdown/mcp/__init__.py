"""passdown as an MCP server."""
