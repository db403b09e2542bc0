import pytest

from governance.errors import Invalid
from memory.instructions.classifier import is_rule
from memory.instructions.files import Reader
from memory.instructions.splitter import split
from openmemo.instructions import GENERATED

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


def test_each_entry_stands_alone_under_its_headings():
    found = entries({"AGENTS.md": FILE})
    assert [(entry.line, entry.mandatory, entry.section[1:], entry.content) for entry in found] == [
        (3, False, [], "This project is a billing service."),
        (7, True, ["Testing"], "Run the tests before you push:\n- unit first\n```sh\nmake test\n```"),
        (12, True, ["Testing"], "Mock the gateway."),
        (16, True, ["Testing"], "Never do these: Edit a migration"),
        (17, True, ["Testing"], "Never do these: Skip CI"),
        (19, True, ["Testing"], "Use one of:\n- pytest\n- tox"),
        (25, True, ["Release steps"], "1. Tag it\n2. Push the tag"),
        (30, True, ["Python"], "Use tabs.\n\nExcept in generated files."),
        (35, True, ["Python", "Don't"], "Don't: print secrets"),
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
        (".github/instructions/a.instructions.md", 'applyTo: "**"\nexcludeAgent: "coding-agent"', [], False),
        (".github/instructions/a.instructions.md", 'applyTo: "*.py"\nexcludeAgent: "code-review"', ["*.py"], True),
        (".cursor/rules/style/RULE.md", "alwaysApply: false", [], False),
        (".cursor/rules/style/RULE.md", "alwaysApply: true", [], True),
        (".ruler/AGENTS.md", None, [], True),
        ("api/.ruler/style.md", None, ["api/**"], True),
        (".junie/AGENTS.md", None, [], True),
        (".junie/guidelines.md", None, [], True),
        (".windsurfrules", None, [], True),
        (".windsurf/rules/a.md", "trigger: always_on\nglobs: *.py", [], True),
        (".windsurf/rules/a.md", "trigger: glob\nglobs: *.py", ["*.py"], True),
        (".windsurf/rules/a.md", "trigger: manual\nglobs: *.py", [], False),
        (".windsurf/rules/a.md", "trigger: model_decision", [], False),
        (".kiro/steering/a.md", None, [], True),
        (".kiro/steering/a.md", 'inclusion: fileMatch\nfileMatchPattern: "db/**"', ["db/**"], True),
        (".kiro/steering/a.md", "inclusion: manual", [], False),
        (".clinerules", None, [], True),
        (".clinerules/a.md", "paths:\n  - src/**", ["src/**"], True),
        (".roo/rules/a.txt", None, [], True),
        (".roo/rules-debug/a.md", None, [], False),
        (".amazonq/rules/a.md", "paths: src/**", [], True),
        (".continue/rules/a.md", "name: Style", [], True),
        (".continue/rules/a.md", "globs: docs/**\nalwaysApply: false", ["docs/**"], True),
        (".continue/rules/a.md", "alwaysApply: false", [], False),
        (".claude/rules/a.md", "alwaysApply: false", [], True),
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
        ("Lint/format: `make tidy`", "Commands", True),
        ("The worker is a Celery process.", "", False),
        ("`web/` - the storefront", "", False),
        ("Backend: Django 5", "Tech stack", False),
    ],
)
def test_doubt_makes_a_rule(text, heading, expected):
    assert is_rule(text, heading) is expected


def test_a_second_block_of_front_matter_is_no_rule():
    reader = Reader({".claude/rules/a.md": '---\nname: db\n---\n---\npaths: "db/**"\n---\n- Use tabs\n'}, "shop")
    assert [(entry.content, entry.line) for entry in reader.entries()] == [("Use tabs", 7)]
    assert "second block of front matter" in reader.notes[0]


def nested(depth):
    return "".join(f"{'  ' * level}- Level {level}\n" for level in range(depth)) + "\n## Later\n\n- Sign commits\n"


@pytest.mark.parametrize("depth", [10, 50])
def test_sections_after_a_deep_list_are_entries_of_their_own(depth):
    [_, later] = entries({"AGENTS.md": nested(depth)})
    assert (later.section, later.content) == (["Later"], "Sign commits")


def test_a_list_too_deep_to_read_is_refused():
    with pytest.raises(Invalid, match="line 51 is nested more than 50 deep"):
        entries({"AGENTS.md": nested(60)})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Never do the following.\n- Force push", "Never do the following. Force push"),
        ("Never do these:\n\n**Git**\n- Force push", "Never do these: Force push"),
        (f"{GENERATED} -->\n\n# Rules\n\n## Never do these\n- Force push", "Never do these: Force push"),
        ("## Never push\n### Why\nThe branch is a mirror.", "Never push: The branch is a mirror."),
        ("## No eval", "No eval"),
        ("## Ask first\n- Adding a dependency", "Ask first: Adding a dependency"),
        ("## When releasing\n- Bump the version", "When releasing: Bump the version"),
        ("## Don'ts\n- Never amend", "Never amend"),
        ("## Things you should not do\n- Push to main", "Things you should not do: Push to main"),
        ("## You shouldn't\n- Push to main", "You shouldn't: Push to main"),
        ("## Niemals\n- Auf main pushen", "Niemals: Auf main pushen"),
        ("## 禁止事项\n- 推送到主分支", "禁止事项: 推送到主分支"),
        ("## Common mistakes\n- Always lint first", "Always lint first"),
        ("## If you are an AI agent\n- Sign your commits", "Sign your commits"),
        ("❌ NEVER\n- Amend", "❌ NEVER: Amend"),
        ("## Ops\n<forbidden_actions>\n- Amend\n</forbidden_actions>", "forbidden actions: Amend"),
        (
            "<details>\n<summary>Windows only</summary>\n\n## Paths\n- Escape\n</details>",
            "Windows only: Escape",
        ),
        ("Only when asked:\n\nTag it.\n\nPush it.", "Only when asked:\n\nTag it.\n\nPush it."),
    ],
)
def test_a_prohibition_stays_one(text, expected):
    assert [(entry.content, entry.mandatory) for entry in entries({"AGENTS.md": text})] == [(expected, True)]


@pytest.mark.parametrize(
    "text",
    ['<Callout icon="key">\nKeep the key safe.\n</Callout>', '<div class="a">\n<note>\nKeep it.\n</note>\n</div>'],
)
def test_a_tag_that_heads_nothing_stays_as_it_was_written(text):
    assert [piece.text for piece in split(f"# Keys\n\n{text}\n")] == [text]
