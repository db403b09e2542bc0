import pytest

from memory.instructions.classifying import is_rule
from memory.instructions.entries import Reader
from openmemo.instructions import GENERATED, collect

FILE = """# AGENTS.md

This project is a billing service.

## Testing

- Run the tests before you push:
  - unit first
  ```sh
  make test
  ```
- Mock the gateway. <!-- for now -->

Never do these:

* Edit a migration
* Skip CI

Use one of:
- pytest
- tox

## Release steps

1. Tag it
2. Push the tag

## Python

Use tabs.

Except in generated files.

**Don't**
- print secrets
"""


def entries(files, project="billing"):
    return Reader(files, project).entries()


def test_each_entry_stands_alone():
    assert [(each.line, each.mandatory, each.content) for each in entries({"AGENTS.md": FILE})] == [
        (3, False, "This project is a billing service."),
        (7, True, "[Testing] Run the tests before you push:\n- unit first\n```sh\nmake test\n```"),
        (12, True, "[Testing] Mock the gateway."),
        (16, True, "[Testing] Never do these: Edit a migration"),
        (17, True, "[Testing] Never do these: Skip CI"),
        (19, True, "[Testing] Use one of:\n- pytest\n- tox"),
        (25, True, "[Release steps]\n1. Tag it\n2. Push the tag"),
        (30, True, "[Python] Use tabs.\n\nExcept in generated files."),
        (35, True, "[Python > Don't] print secrets"),
    ]


@pytest.mark.parametrize(
    ("path", "front", "paths", "mandatory"),
    [
        ("CLAUDE.md", None, [], True),
        (".claude/CLAUDE.md", None, [], True),
        ("web/app/[id]/AGENTS.md", None, ["web/app/?id?/**"], True),
        (".cursor/rules/a.mdc", "description: Python: style\nglobs: *.py\nalwaysApply: false", ["*.py"], True),
        (".cursor/rules/a.mdc", "globs: **/*.{ts,tsx}, docs/*", ["**/*.{ts,tsx}", "docs/*"], True),
        (".cursor/rules/a.mdc", 'globs: ["*.go", "*.rs"]', ["*.go", "*.rs"], True),
        (".cursor/rules/a.mdc", "globs: [\n  *.go,\n  *.rs\n]", ["*.go", "*.rs"], True),
        (".cursor/rules/a.mdc", "globs: *.py\nalwaysApply: true", [], True),
        (".cursor/rules/a.mdc", "description: On request\nglobs:\nalwaysApply: false", [], False),
        ("api/.cursor/rules/a.mdc", "globs: *.py", ["api/**/*.py"], True),
        (".claude/rules/a.md", "paths:\n  - src/**\n  - **/*.sql", ["**/*.sql", "src/**"], True),
        (".github/instructions/a.instructions.md", 'applyTo: "**"', [], True),
    ],
)
def test_a_rule_keeps_its_reach(path, front, paths, mandatory):
    head = f"---\n{front}\n---\n" if front else ""
    [entry] = entries({path: ("\ufeff" + head + "- Use tabs\n").replace("\n", "\r\n")})
    assert (entry.paths, entry.mandatory, entry.tags) == (paths, mandatory, ["project:billing"])
    assert (entry.content, entry.line) == ("Use tabs", head.count("\n") + 1)


@pytest.mark.parametrize(
    ("text", "heading", "expected"),
    [
        ("Functions are named in snake_case", "Code style", True),
        ("Money is stored as whole cents", "", True),
        ("The API lives in api/. Run its tests there.", "Overview", True),
        ("The `legacy/` folder is frozen.", "Overview", True),
        ("Acme is a shop. It talks to PostgreSQL.", "Overview", False),
        ("We use pnpm", "", True),
        ("禁止直接推送到主分支", "Overview", True),
        ("`make lint` - the linters", "Commands", True),
        ("The worker is a Celery process.", "", False),
        ("`web/` - the storefront", "", False),
        ("Backend: Django 5", "Tech stack", False),
    ],
)
def test_doubt_makes_a_rule(text, heading, expected):
    assert is_rule(text, heading) is expected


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
    assert [(each.file, each.content, each.paths) for each in reader.entries()] == [
        ("AGENTS.md", "Use tabs", []),
        ("AGENTS.md", "Never run `@docs/no.md`", []),
        ("docs/git.md", "Rebase", []),
        ("web/style.md", "Use CSS grid", ["web/**"]),
    ]
    assert (found.project, "outside" in found.notes[0], "../private.md" in reader.notes[0]) == ("shop", True, True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Never do the following.\n- Force push", "Never do the following. Force push"),
        ("Never do these:\n\n**Git**\n- Force push", "[Never do these > Git] Force push"),
        (f"{GENERATED} -->\n\n# Rules\n\n## Never do these\n- Force push", "[Never do these] Force push"),
        ("## Never push\n### Why\nThe branch is a mirror.", "[Never push > Why] The branch is a mirror."),
        ("## No eval", "No eval"),
        ("❌ NEVER\n- Amend", "❌ NEVER: Amend"),
        ("## Ops\n<forbidden_actions>\n- Amend\n</forbidden_actions>", "[Ops > forbidden actions] Amend"),
        (
            "<details>\n<summary>Windows only</summary>\n\n## Paths\n- Escape\n</details>",
            "[Windows only > Paths] Escape",
        ),
        ("Only when asked:\n\nTag it.\n\nPush it.", "Only when asked:\n\nTag it.\n\nPush it."),
    ],
)
def test_a_prohibition_stays_one(text, expected):
    assert [(each.content, each.mandatory) for each in entries({"AGENTS.md": text})] == [(expected, True)]
