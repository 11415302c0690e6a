"""The MCP server. What an agent reads of it is in prompts/mcp.yaml."""

from synapse.mcp.server import serve as serve
