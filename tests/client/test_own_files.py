"""A rule that the host has loaded from the checkout is not said again, and one that is outdated there is named."""

import json

import pytest

from openmemo import Memory
from openmemo.briefing.loaded import Loaded
from openmemo.hooks import claude_code, claude_files, codex
from openmemo.rulebook import Rule
from openmemo.rules.outline import Layout
from tests.cast import R

CENTS, DATES, LAYOUT = (
    "Always keep prices in cents.",
    "Never write a date without its year.",
    "The shop is a web application that sells bread.",
)
FILE = f"# Shop\n\n{LAYOUT}\n\n## Style\n\n- {CENTS}\n- {DATES}\n"


@pytest.fixture
def imported(live, bring, reviewer, laptop):
    bring({"AGENTS.md": FILE})
    cells = {cell["content"]: cell for cell in reviewer.get("cells")["results"]}
    assert [cells[text]["mandatory"] for text in (CENTS, DATES, LAYOUT)] == [True, True, False]
    return cells


@pytest.fixture
def claude(laptop, monkeypatch):
    monkeypatch.setattr(claude_files, "WAIT", 0.05)

    def send(name, **event):
        reply = claude_code.answer({"hook_event_name": name, "session_id": "s", "cwd": str(laptop)} | event, Memory)
        return reply.get("hookSpecificOutput", {}).get("additionalContext", "")

    return send


@pytest.fixture
def loaded(imported, claude, laptop):
    """A session that has loaded the file, through an import."""
    (laptop / "AGENTS.md").write_bytes(b"\xef\xbb\xbf" + FILE.replace("- ", "*   ").replace("\n", "\r\n").encode())
    (laptop / "CLAUDE.md").write_text("@AGENTS.md\n")
    said = claude("SessionStart", source="startup")
    for name in ("CLAUDE.md", "AGENTS.md"):
        claude("InstructionsLoaded", file_path=str(laptop / name))
    return said


def test_neither_its_rules_nor_its_descriptions_are_repeated(loaded, claude, rule, reviewer):
    said = loaded + claude("UserPromptSubmit", prompt="Deploy it. What does the shop sell?")
    assert [text in said for text in (CENTS, DATES, LAYOUT, R)] == [False, False, False, True]
    arrived = [given["arrived"] for given in reviewer.get("receipts")["results"][-1]["rules"]]
    assert sorted(arrived) == ["file", "file", "sent"]
    assert CENTS not in claude("SessionStart", source="compact")
    assert CENTS not in claude("SubagentStart", agent_id="a", agent_type="general-purpose")
    assert CENTS in claude("SubagentStart", agent_id="b", agent_type="Explore")


def test_without_the_file_they_all_come(imported, claude):
    said = claude("SessionStart") + claude("UserPromptSubmit", prompt="What does the shop sell?")
    assert [said.count(text) for text in (CENTS, DATES, LAYOUT)] == [1, 1, 1]


def test_a_file_that_the_host_never_reports_stands_in_for_nothing(imported, claude, laptop):
    (laptop / "CLAUDE.md").write_text(FILE)
    assert CENTS not in claude("SessionStart", source="startup")
    assert CENTS in claude("UserPromptSubmit", prompt="hello")


def test_what_was_replaced_or_withdrawn_here_is_named_once_in_each_prompt(imported, loaded, claude, reviewer):
    reviewer.edit(imported[CENTS], content="Always keep prices in millicents.")
    reviewer.delete(imported[DATES])
    first, again = (claude("UserPromptSubmit", prompt="hello") for _ in range(2))
    assert again == ""
    for said in (first, claude("SessionStart", source="compact")):
        assert said.count(f'Replaced, so this text in AGENTS.md no longer binds you: "{CENTS}"') == 1
        assert said.count(f'Withdrawn, so this text in AGENTS.md no longer binds you: "{DATES}"') == 1
        assert said.count("no longer") == 2
        assert "- Always keep prices in millicents." in said


def test_the_copy_holds_no_withdrawn_text(imported, reviewer, owner):
    reviewer.delete(imported[DATES])
    copy = owner.get("rulebook")
    assert [old["replaced"] for old in copy["retired"]] == [False]
    assert DATES not in json.dumps(copy)


def test_a_rule_that_was_put_back_is_not_called_withdrawn(imported, loaded, claude, reviewer):
    reviewer.delete(imported[DATES])
    reviewer.rule(DATES, {})
    assert DATES not in claude("UserPromptSubmit", prompt="hello") + claude("SessionStart", source="compact")


def test_a_rule_that_lost_a_line_is_sent_though_the_file_holds_the_rest(live, claude, reviewer, laptop):
    (laptop / "CLAUDE.md").write_text(f"- {CENTS}\n  {DATES}\n")
    reviewer.edit(reviewer.rule(f"{CENTS}\n{DATES}", {}), content=CENTS)
    assert f"- {CENTS}\n</rules>" in claude("SessionStart", source="startup")


def test_a_folders_own_file_stands_in_only_for_a_tool_that_loads_it(live, claude, reviewer, laptop):
    reviewer.rule(CENTS, {}, paths=["billing/**"])
    (laptop / "billing").mkdir()
    (laptop / "billing/CLAUDE.md").write_text(CENTS)
    (laptop / "billing/pay.py").touch()
    assert claude("PreToolUse", tool_name="Read", tool_input={"file_path": "billing/pay.py"}) == ""
    assert CENTS in claude("PreToolUse", tool_name="Bash", tool_input={"command": "ls billing"}, session_id="other")
    assert CENTS in claude("UserPromptSubmit", prompt="go on")  # The host has not reported it.


@pytest.mark.parametrize(("when", "text", "sent"), [(1, CENTS, False), (0, CENTS, True), (1, DATES, True)])
def test_a_folders_file_that_the_last_compaction_put_back_stands_in(live, claude, reviewer, laptop, when, text, sent):
    reviewer.rule(CENTS, {}, paths=["billing/**"])
    (laptop / "billing").mkdir()
    (own := laptop / "billing/CLAUDE.md").write_text(CENTS)
    restored = {"attachment": {"type": "nested_memory", "path": str(own), "content": {"content": text}}}
    (transcript := laptop.parent / "transcript.jsonl").touch()
    for compaction in range(2):
        claude("SessionStart", source="compact", transcript_path=str(transcript))
        with transcript.open("a") as file:
            for line in [{"subtype": "compact_boundary"}, *[restored] * (compaction == when)]:
                print(json.dumps(line, separators=(",", ":")), file=file)
    assert (CENTS in claude("UserPromptSubmit", prompt="Fix billing/pay.py", transcript_path=str(transcript))) == sent


@pytest.mark.parametrize(
    ("loaded_text", "sent"), [(FILE, []), (FILE[: FILE.index(DATES) + 9], [DATES]), ("", [CENTS, DATES])]
)
def test_codex_is_taken_at_its_transcripts_word(imported, laptop, loaded_text, sent):
    (laptop / "AGENTS.md").write_text(FILE)
    said = f"# AGENTS.md instructions for {laptop}\n\n<INSTRUCTIONS>\n{loaded_text}\n</INSTRUCTIONS>"
    line = {"type": "response_item", "payload": {"role": "user", "content": [{"text": said}]}}
    (transcript := laptop.parent / "rollout.jsonl").write_text(json.dumps(line, separators=(",", ":")) + "\n")
    event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(laptop)}
    reply = json.dumps(codex.answer(event | {"transcript_path": str(transcript)}, Memory))
    assert [text for text in (CENTS, DATES) if text in reply] == sent


@pytest.mark.parametrize(
    ("files", "sent"),
    [
        ({"AGENTS.md": FILE}, False),
        ({"AGENTS.md": FILE, "AGENTS.override.md": "Be brief."}, True),
        ({"AGENTS.md": "x" * 32_768 + "\n" + FILE}, True),
        ({"CLAUDE.md": FILE}, True),
    ],
)
def test_without_a_transcript_codex_is_expected_to_load_as_it_documents(imported, laptop, files, sent):
    for name, text in files.items():
        (laptop / name).write_text(text)
    reply = codex.answer({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(laptop)}, Memory)
    assert (CENTS in json.dumps(reply)) == sent


@pytest.mark.parametrize(
    ("text", "has"),
    [
        ("1. Use  pip.", True),
        ("Do not Use pip.", False),
        ("Use pip. But only in CI.", False),
        ("<!--\nUse pip.\n-->", False),
        ("Never do these:\n\n- Use pip.", False),
        ("## Don't\n- Use pip.", False),
        ("## Never\n### Tools\n- Use pip.", False),
        ("In staging:\n- Use pip.", False),
        ("## Don't\n- Use npm.\n## Tools\n- Use pip.", True),
    ],
)
def test_only_the_same_words_with_the_same_sense_count(text, has):
    assert Loaded({"AGENTS.md": text}).has(Rule("1", 1, "Use pip.", "medium")) == has


def test_a_bullet_counts_only_under_its_own_lead_in():
    lead = "In production:"
    rule = Rule("1", 1, f"{lead} Skip review.", "medium", layout=Layout("shop", "a", 1, (), (), lead, "- ", f"{lead} "))
    assert Loaded({"a": f"{lead}\n- Skip review."}).has(rule)
    assert not Loaded({"a": f"In staging:\n- Skip review.\n\n{lead}\n- Ask first."}).has(rule)


def test_a_resumed_session_is_sent_what_its_file_no_longer_says(loaded, claude, laptop):
    claude("UserPromptSubmit", prompt="hello")
    (laptop / "AGENTS.md").write_text(FILE.replace(f"- {DATES}", ""))
    said = claude("SessionStart", source="resume")
    assert [CENTS in said, DATES in said] == [False, True]
