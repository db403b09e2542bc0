"""A module for each host: its events and answers, translated for `briefing`, and the settings that connect it."""

# Each has `answer`, and all but the bridge have `SETUP`. They are imported late, since a hook starts for every event.
MODULES = {
    "claude-code": "openmemo.hooks.claude_code",
    "codex": "openmemo.hooks.codex",
    "copilot": "openmemo.hooks.copilot",
    "cursor": "openmemo.hooks.cursor",
    "gemini": "openmemo.hooks.gemini",
    "opencode": "openmemo.hooks.opencode",
    "vscode": "openmemo.hooks.vscode",
    "json": "openmemo.hooks.bridge",
}
