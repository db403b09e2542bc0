import json
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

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
    assert len(merged["hooks"]) == 4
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
    assert (laptop / ".claude/settings.json").read_text().count('"openmemo hook claude-code"') == 4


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


def test_a_key_that_would_be_refused_changes_nothing(live, backend, laptop, monkeypatch):
    monkeypatch.setenv("OPENMEMO_API_KEY", backend.secret)
    before = everything(laptop.parent)
    assert "key of its own" in command("connect", "cursor", "--agent", "owner", status=1).stderr
    assert everything(laptop.parent) == before


def test_a_file_of_one_line_does_not_grow_with_each_change():
    once = jsonc.with_value('{"a":{"b":1}}', ["a", "b"], [{"c": 1}])
    assert jsonc.with_value(once, ["a", "b"], [{"c": 2}]) == once.replace("1", "2")
