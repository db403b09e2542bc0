"""What `openmemo connect` changes for each host."""

from openmemo.hosts import claude_code, mcp_clients, plugins

HOSTS = {
    "claude-code": claude_code.plan,
    "claude-desktop": mcp_clients.claude_desktop,
    "cursor": mcp_clients.cursor,
    "vscode": mcp_clients.vscode,
    "gemini": mcp_clients.gemini,
    "hermes": plugins.hermes,
    "openclaw": plugins.openclaw,
}
