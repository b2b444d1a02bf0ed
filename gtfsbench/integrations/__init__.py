"""gtfsbench inside other tools: the MCP server and the Inspect tasks."""
