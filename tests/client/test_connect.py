import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.server import OPENMEMO
from openmemo import jsonc
from tests.cast import R
from tests.live import command

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint"}]}
FILES = {
    "claude-code": (".claude.json", "mcpServers"),
    "claude-desktop": (".config/Claude/claude_desktop_config.json", "mcpServers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "vscode": (".config/Code/User/mcp.json", "servers"),
    "gemini": (".gemini/settings.json", "mcpServers"),
}


def everything(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_claude_code_is_merged_once_and_its_hook_works_without_the_shells_variables(live, rule, owner, laptop):
    (settings := laptop.parent / ".claude/settings.json").parent.mkdir()
    (dotfile := laptop.parent / "dotfile.json").write_text(
        json.dumps({"model": "x", "hooks": {"PreToolUse": [THEIRS]}})
    )
    settings.symlink_to(dotfile)
    before = everything(laptop.parent)
    assert "hook claude-code" in command("connect", "claude-code", "--dry-run").stdout
    assert everything(laptop.parent) == before
    assert "Rules in force: 1" in command("connect", "claude-code").stdout
    assert command("connect", "claude-code").stdout.count("Unchanged") == 2
    merged = json.loads(dotfile.read_text())
    theirs, ours = merged["hooks"]["PreToolUse"]
    assert merged["model"] == "x"
    assert theirs == THEIRS
    assert [len(groups[-1]["hooks"]) for groups in merged["hooks"].values()] == [1, 12, 12, 12, 1]
    assert owner.secret not in dotfile.read_text()
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": "deploy"})
    assert R in subprocess.check_output(ours["hooks"][0]["command"], shell=True, input=event, text=True, env={})


@pytest.mark.parametrize("host", FILES)
def test_the_mcp_entry_joins_the_others_and_comments_stay(laptop, host):
    name, section = FILES[host]
    (path := laptop.parent / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(f'\ufeff{{\r\n\t"{section}": {{\r\n\t\t"a": {{"url": "b://c"}}, // Mine\r\n\t}},\r\n}}'.encode())
    path.chmod(0o600)
    assert "no OpenMemo key" in command("connect", host).stderr
    text = path.read_bytes().decode()
    assert text[0] == "\ufeff"
    assert '"b://c"}, // Mine\r\n' in text
    assert path.stat().st_mode & 0o777 == 0o600
    entry = jsonc.value_at(text[1:], [section, "openmemo"])
    assert os.access(entry["command"], os.X_OK) is True
    assert entry["args"][0] == "mcp"


@pytest.mark.parametrize("text", ["{", "[]", '{"mcpServers": []}', '{"mcpServers": {"openmemo": 3}}'])
def test_settings_that_are_not_valid_change_nothing(laptop, text):
    (laptop.parent / ".claude.json").write_text(text)
    before = everything(laptop.parent)
    assert ".claude.json is not valid" in command("connect", "claude-code", status=1).stderr
    assert everything(laptop.parent) == before


def test_a_projects_files_hold_nothing_of_this_machine(live, laptop):
    command("connect", "claude-code", "--scope", "project")
    assert json.loads((laptop / ".mcp.json").read_text())["mcpServers"]["openmemo"]["args"] == ["mcp"]
    assert (laptop / ".claude/settings.json").read_text().count('"openmemo hook claude-code ') == 38


HOOKED = ["claude-code", "codex", "copilot", "cursor", "gemini", "opencode", "vscode"]
CURSORS = """{
  "version": 1,
  "hooks": {
    "preToolUse": [
      // Mine
      {"command": "~/bin/log-openmemo hook cursor"},
      {"command": "./lint.sh && openmemo hook cursor"}
    ]
  }
}"""
THEIR_FILES = {
    ".claude/settings.json": json.dumps({"hooks": {"PreToolUse": [THEIRS]}, "model": "x"}, indent=2) + "\n",
    ".cursor/hooks.json": CURSORS,
    ".cursor/mcp.json": '{\n  "mcpServers": {\n    // "old": {"command": "old"}\n  }\n}\n',
    ".codex/config.toml": '# Mine\r\nmodel = "x"\r\n\r\n[mcp_servers.other]\r\ncommand = "other" # Too\r\n',
    ".gemini/settings.json": '\ufeff{\r\n\t"theme": "dark" // Mine\r\n}',
}


@pytest.mark.parametrize("scope", ["user", "project"])
def test_disconnecting_leaves_every_file_as_it_was(laptop, scope):
    for name, text in THEIR_FILES.items():
        (path := (laptop if scope == "project" else laptop.parent) / name).parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
    before = everything(laptop.parent)
    for host in HOOKED:
        command("connect", host, "--scope", scope)
    connected = everything(laptop.parent)
    assert "Would delete" in command("disconnect", "--scope", scope, "--dry-run").stdout
    assert everything(laptop.parent) == connected
    command("disconnect", "--scope", scope)
    assert everything(laptop.parent) == before
    assert "Nothing was connected" in command("disconnect").stdout


def test_the_check_runs_no_command_that_a_repository_supplies(live, laptop):
    (plugin := laptop / ".opencode/plugins/openmemo.js").parent.mkdir(parents=True)
    plugin.write_text('const COMMAND = ["touch", "%s/ran"];' % laptop)  # noqa: UP031
    assert "missing or altered" in command("connect", "--check", "opencode", status=1).stdout
    assert not (laptop / "ran").exists()


@pytest.mark.parametrize("action", ["connect", "disconnect"])
def test_a_repositorys_link_is_not_followed_out_of_it(laptop, action):
    (notes := laptop.parent / "notes.txt").write_text("Mine")
    (plugin := laptop / ".opencode/plugins/openmemo.js").parent.mkdir(parents=True)
    plugin.symlink_to(notes)
    assert "is a link" in command(action, "opencode", "--scope", "project", status=1).stderr
    assert notes.read_text() == "Mine"


def test_the_check_says_where_a_projects_settings_are_not_read(live, laptop, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(OPENMEMO).parent))
    assert "only when it is started at" in command("connect", "gemini", "--scope", "project").stdout
    assert "Rules arrive" in command("connect", "--check").stdout
    (laptop / "src").mkdir()
    assert "only when it is started at" in command("connect", "--check", cwd=laptop / "src", status=1).stdout


def test_one_hosts_broken_settings_do_not_keep_another_connected(laptop):
    command("connect", "codex")
    (laptop.parent / ".gemini").mkdir()
    (laptop.parent / ".gemini/settings.json").write_text("{oops")
    assert "Gemini CLI: " in command("disconnect", status=1).stderr
    assert not (laptop.parent / ".codex").exists()


def test_an_entry_over_http_that_is_replaced_is_kept(laptop):
    entry = {"url": "https://memo.example.com/mcp", "headers": {"Authorization": "Bearer mine"}}
    (laptop.parent / ".claude.json").write_text(json.dumps({"mcpServers": {"openmemo": entry}}))
    kept = re.search(r"kept in (.*)\.", command("connect", "claude-code").stdout)[1]
    assert json.loads(Path(kept).read_text()) == entry


def test_with_no_host_those_that_are_installed_are_offered(laptop, monkeypatch):
    monkeypatch.setenv("PATH", str(laptop))
    assert "No host was found" in command("connect", status=1).stderr
    (laptop / "codex").touch(mode=0o755)
    (laptop.parent / ".cursor").mkdir()
    assert "add --yes" in command("connect", status=1).stderr
    assert "Found: Codex, Cursor." in command("connect", stdin="y\nn\n").stdout
    assert [(laptop.parent / name / "hooks.json").exists() for name in (".codex", ".cursor")] == [True, False]
    command("connect", "--yes")
    assert (laptop.parent / ".cursor/hooks.json").exists()


def test_the_check_runs_each_hosts_own_hook(live, reviewer, laptop, monkeypatch):
    monkeypatch.setenv("PATH", str(laptop))
    reviewer.rule("Prices are `Vec<cents>`", {"project": ["shop"]})
    assert "No host is connected" in command("connect", "--check", status=1).stdout
    for host in [*HOOKED, "claude-desktop"]:
        command("connect", host)
    lines = command("connect", "--check", status=1).stdout.splitlines()
    assert sum("Rules arrive: its hook gave 1 of 1 that always apply in shop" in line for line in lines) == 6
    assert "Codex: No rules arrive. Codex runs no hook until you trust it" in lines[1]
    assert "Claude Desktop: It has only the MCP tools" in lines[-1]
    assert {receipt["host"] for receipt in reviewer.get("receipts")["results"]} == {None}
    live.stop()
    assert "cannot be reached" in command("connect", "--check", "gemini", status=1).stdout


@pytest.mark.parametrize("own_file", [".claude/CLAUDE.md", ".gemini/GEMINI.md", "temp/AGENTS.md"])
def test_the_check_passes_when_a_file_of_the_hosts_own_says_the_rule(live, reviewer, laptop, monkeypatch, own_file):
    reviewer.rule("Prices are in cents", {})
    (path := laptop.parent / own_file).parent.mkdir()
    path.write_text("- Prices are in cents\n")
    monkeypatch.setenv("TMPDIR", str(path.parent))
    for host in ("claude-code", "gemini"):
        command("connect", host)
        assert "its hook gave 1 of 1" in command("connect", "--check", host).stdout


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda text: text.replace("{", '{"disableAllHooks": true,', 1), "sets disableAllHooks"),
        (lambda text: text.replace("InstructionsLoaded", "Other"), "hooks are missing"),
        (lambda text: text.replace("/openmemo hook", "/gone/openmemo hook"), "which is missing"),
        (lambda text: text.replace("--home ", "--home /dev/null/"), "Only 0 of the 1"),
    ],
)
def test_the_check_names_what_keeps_rules_away(live, reviewer, laptop, monkeypatch, edit, cause):
    reviewer.rule("Prices are in cents", {})
    command("connect", "claude-code")
    (path := laptop.parent / ".claude/settings.json").write_text(edit(path.read_text()))
    for name in ("OPENMEMO_URL", "OPENMEMO_API_KEY"):
        monkeypatch.delenv(name)
    assert cause in command("connect", "--check", "claude-code", status=1).stdout


KEYS = st.sampled_from(["a", "b", "//", '"', "/*", ",}"])
VALUES = st.recursive(
    KEYS | st.integers() | st.none(), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=6
)


@given(st.dictionaries(KEYS, st.dictionaries(KEYS, VALUES)), KEYS, KEYS, VALUES.filter(bool), st.booleans())
def test_setting_a_value_changes_nothing_else(document, outer, inner, value, commented):
    text = json.dumps(document, indent=2).replace("\n", ' // it, "is" /*\n') if commented else json.dumps(document)
    changed = jsonc.with_value(text, [outer, inner], value)
    expected = document | {outer: document.get(outer, {}) | {inner: value}}
    assert (jsonc.value_at(changed, []) if commented else json.loads(changed)) == expected
    if inner not in document.get(outer, {}):
        assert changed.count("// it") == text.count("// it")


@given(st.dictionaries(KEYS, st.dictionaries(KEYS, VALUES, min_size=1), min_size=1), st.data(), st.booleans())
def test_removing_a_value_changes_nothing_else(document, data, commented):
    text = json.dumps(document, indent=2).replace("\n", ' // it, "is" /*\n') if commented else json.dumps(document)
    outer = data.draw(st.sampled_from(sorted(document)))
    del document[outer][inner := data.draw(st.sampled_from(sorted(document[outer])))]
    changed = jsonc.without(text, [outer, inner])
    assert (jsonc.value_at(changed, []) if commented else json.loads(changed)) == document


def test_a_key_that_would_be_refused_changes_nothing(live, backend, laptop, monkeypatch):
    monkeypatch.setenv("OPENMEMO_API_KEY", backend.secret)
    before = everything(laptop.parent)
    assert "key of its own" in command("connect", "cursor", "--agent", "owner", status=1).stderr
    assert everything(laptop.parent) == before


def test_a_file_of_one_line_does_not_grow_with_each_change():
    once = jsonc.with_value('{"a":{"b":1}}', ["a", "b"], [{"c": 1}])
    assert jsonc.with_value(once, ["a", "b"], [{"c": 2}]) == once.replace("1", "2")
