"""What the web and MCP servers share: debates that run in the background."""
