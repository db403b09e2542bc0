from collections.abc import Iterator
from pathlib import Path
from typing import Any

from openmemo.briefing.briefer import Briefer, Host
from openmemo.briefing.loaded import folders_down_to, read_files
from openmemo.hooks.events import Connect, Event, briefing, news_in, reply, strings_in
from openmemo.hooks.setup import TIMEOUT, HookCommand, Hooks, McpEntry, Setting, Setup, home

HOST = Host(keeps_turns=True, hears_tools=True, name="codex")
EVENTS = ("SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse")
CONTEXT_LIMIT = 1_000_000  # Tokens. Without it, more than about 2,500 become a preview.
INSTRUCTIONS, ROLLED_BACK = "# AGENTS.md instructions", b'"thread_rolled_back"'
BYTES_READ = 32 * 1024
TRUST = "Codex runs no hook until you trust it: start Codex, and trust OpenMemo's under /hooks."


def answer(raw: dict[str, Any], connect: Connect) -> dict[str, Any]:
    if (event := Event(raw)).name not in EVENTS:
        return {}
    with briefing(connect, HOST, event.text("cwd"), event.session, event.text("session_id")) as briefer:
        if event.name == "PreToolUse":
            return reply(event.name, briefer.tool(*event.tool))
        _read_transcript(event.text("transcript_path"), briefer)
        if event.name == "UserPromptSubmit":
            return reply(event.name, briefer.prompt(event.text("prompt")))
        return reply(event.name, briefer.brief("") if event.text("source") == "resume" else briefer.start())


def _read_transcript(path: str, briefer: Briefer) -> None:
    """It shows what was really loaded from AGENTS.md, and when the person went back to an earlier turn."""
    session, words = briefer.session, (INSTRUCTIONS.encode(), ROLLED_BACK)
    lines = news_in(path, session, *words)
    if lines is None or any(ROLLED_BACK in line for line in lines):
        session.forget()
    if lines is None:  # It is another transcript, to be read from its start.
        lines = news_in(path, session, *words) or []
    for line in lines:
        if b'"role":"user"' in line:
            texts = [text for text in strings_in(line) if text.startswith(INSTRUCTIONS)]
            session.load({"AGENTS.md": texts[0]} if texts else session.loaded)
    if not path and session.is_new:
        session.load(_files_from_the_top(briefer))


def _files_from_the_top(briefer: Briefer) -> dict[str, str]:
    """For a session that keeps no transcript."""
    left, found = _config().get("project_doc_max_bytes", BYTES_READ), {}
    for folder in folders_down_to(briefer.folder, briefer.project.root):
        for name, text in (read_files([folder / "AGENTS.override.md"]) or read_files([folder / "AGENTS.md"])).items():
            found[name] = text.encode()[: max(left, 0)].decode(errors="ignore")
            left -= len(text.encode())
    return found


def _folder() -> Path:
    return home("CODEX_HOME", "~/.codex")


def _config() -> dict[str, Any]:
    import tomlkit

    try:
        return tomlkit.loads((_folder() / "config.toml").read_text("utf-8-sig")).unwrap()
    except (OSError, ValueError):
        return {}


def _settings(command: HookCommand, project: Path | None) -> list[Setting]:
    hook = {"type": "command", "command": command(), "timeout": TIMEOUT, "additionalContextLimit": CONTEXT_LIMIT}
    folder = project / ".codex" if project else _folder()
    return [
        Hooks(folder / "hooks.json", {event: [hook] for event in EVENTS}),
        McpEntry(folder / "config.toml", "mcp_servers"),
    ]


def _obstacles(folder: Path) -> Iterator[str]:
    config = _config()
    if config.get("features", {}).get("hooks") is False:
        yield f"{_folder() / 'config.toml'} switches hooks off, under [features]."
    states = config.get("hooks", {}).get("state", {})
    trusted = [key for key, state in states.items() if state.get("trusted_hash") and state.get("enabled", True)]
    if not all(any(f"hooks.json:{event}:" in key for key in trusted) for event in ("session_start", "pre_tool_use")):
        yield TRUST


SETUP = Setup("Codex", ["codex"], _settings, f"{TRUST} It then gets its rules on every turn.", obstacles=_obstacles)
