"""The long-lived server: its repositories and tenants, and the HTTP, MCP and web fronts."""
