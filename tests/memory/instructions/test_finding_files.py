import pytest

from memory.instructions.files import Reader
from openmemo.code.facts import Unreadable
from openmemo.instructions import collect


@pytest.fixture
def read(tmp_path):
    """Returns what was found, the entries' texts, and the reader's notes."""

    def run(files):
        for name, text in (files | {".openmemo.toml": 'project = "shop"'}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        reader = Reader((found := collect([tmp_path])).files, "shop")
        return found, [entry.content for entry in reader.entries()], reader.notes

    return run


def test_each_tools_files_are_found(read):
    names = ["AGENTS.override.md", ".windsurf/rules/a.md", ".clinerules/a.md", ".roo/rules/a.md", ".ruler/a.md"]
    names += [".kiro/steering/a.md", ".amazonq/rules/a.md", ".continue/rules/a.md", ".junie/guidelines.md", "claude.md"]
    assert sorted(read(dict.fromkeys(names, "- Use tabs"))[0].files) == sorted(names)


@pytest.mark.parametrize(
    "name", ["docs/realtime/gemini.md", "docs/agents.md", ".claude/commands/memory.md", "CLAUDE.local.md"]
)
def test_a_file_that_only_looks_like_one_is_passed_over_and_named(read, name):
    found, texts, _ = read({"AGENTS.md": "- Use tabs", name: "- Use spaces"})
    assert texts == ["Use tabs"]
    assert [note.partition(" was passed over.")[0] for note in found.passed_over] == [name]


def test_a_tools_workflows_and_skills_are_no_rules(read):
    files = {"AGENTS.md": "- Use tabs", ".clinerules/workflows/a.md": "- Ship", ".ruler/skills/a/SKILL.md": "- Ship"}
    assert read(files)[1] == ["Use tabs"]


def test_an_override_is_read_in_place_of_the_file_beside_it(read):
    _, texts, notes = read({"AGENTS.md": "- Use tabs", "AGENTS.override.md": "- Use spaces", "a/AGENTS.md": "- Rebase"})
    assert texts == ["Use spaces", "Rebase"]
    assert notes[0].startswith("AGENTS.override.md is read in place of AGENTS.md")


@pytest.mark.parametrize("mention", ["@docs/Team Notes/style.md", r"@docs/Team\ Notes/style.md"])
def test_an_import_may_have_a_space_in_its_path(read, mention):
    files = {"CLAUDE.md": f"{mention}\n\n- Rebase", "docs/Team Notes/style.md": "- Use tabs"}
    assert read(files)[1] == ["Rebase", "Use tabs"]


def test_a_missing_import_is_a_note_and_no_rule(read):
    _, texts, notes = read({"CLAUDE.md": "@docs/Team Notes/style.md\n\n- Rebase"})
    assert (texts, "missing" in notes[0]) == (["Rebase"], True)


@pytest.mark.parametrize(("text", "encoding"), [("Никогда не удаляй", "cp1251"), ("禁止删除数据", "gbk")])
def test_a_file_that_is_not_utf8_is_refused(read, text, encoding):
    with pytest.raises(Unreadable, match=r"api/AGENTS\.md: .* Save it as UTF-8"):
        read({"AGENTS.md": "- Use tabs", "api/AGENTS.md": text.encode(encoding)})


def test_links_and_imports_are_followed_once_and_never_out_of_the_repository(tmp_path):
    root = tmp_path / "repo"
    files = {
        ".openmemo.toml": 'project = "shop"',
        "AGENTS.md": "- Use tabs\n\n@docs/git.md\n\n@../private.md\n\n- Never run `@docs/no.md`",
        "docs/git.md": "- Rebase\n\n@../AGENTS.md",
        "docs/no.md": "- Not imported",
        "web/CLAUDE.md": "@style.md",
        "web/style.md": "- Use CSS grid",
        "node_modules/x/AGENTS.md": "- Not ours",
        "../private.md": "- Private",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-16")
    (root / "CLAUDE.md").symlink_to("AGENTS.md"), (root / "GEMINI.md").symlink_to("../private.md")
    found = collect([root])
    reader = Reader(found.files, found.project)
    assert [(entry.file, entry.content, entry.paths) for entry in reader.entries()] == [
        ("AGENTS.md", "Use tabs", []),
        ("AGENTS.md", "Never run `@docs/no.md`", []),
        ("docs/git.md", "Rebase", []),
        ("web/style.md", "Use CSS grid", ["web/**"]),
    ]
    assert (found.project, "outside" in found.notes[0], "../private.md" in reader.notes[0]) == ("shop", True, True)
