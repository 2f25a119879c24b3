"""The client for back ends that speak MCP."""
