import pytest

from memory.guards.suggestions import suggest_guards
from openmemo.guards.form import as_line
from openmemo.rules.outline import Layout


@pytest.mark.parametrize(
    ("text", "offers"),
    [
        ("Never run `prettier`", ["deny command: prettier"]),
        ("Use uv, never pip", ["deny command: pip"]),
        ("Do not edit `gen/`", ["deny path: gen/**"]),
        ("Never run terraform destroy.", ["deny command: terraform destroy"]),
        ("Never install packages with pip; use uv.", ["deny command: pip"]),
        ("Prefer `rg` over `grep`.", ["warn command: grep"]),
        ("**NEVER** force-push.", ["deny command: git push --force|-f"]),
        ("Don't push directly to `release`.", ["deny command: git push release|*:release"]),
        ("Do not run `git commit` without asking first.", ["ask command: git commit"]),
        ("`api/types.ts` is generated: do not edit it by hand.", ["deny path: api/types.ts"]),
        ("Avoid editing files in `/usr`.", ["warn path: /usr"]),
        ("Do not edit translated docs under `docs/fr`.", ["deny path: docs/fr"]),
        ("Never use `scripts/publish`.", ["deny command: scripts/publish"]),
        ("Don't run `pytest` directly; use `uv run pytest`.", []),
        ("Never run `rm -rf` in production.", []),
        ("If the build is red, do not run `make release`.", []),
        ("Do not use `zig build` (except for the library).", []),
        ("Never use `any` or `console.log`.", []),
        ("Never use black text.", []),
        ("Do not change `user.name`.", []),
        ("Do not delete `notes.md`.", []),
        ("Always run `prettier`.", []),
    ],
)
def test_a_plain_ban_gets_an_offer(text, offers):
    assert list(map(as_line, suggest_guards(text))) == offers


def test_a_folders_own_file_speaks_of_that_folder():
    layout = Layout.of({"project": "shop", "file": "web/AGENTS.md", "line": 1, "rank": 1})
    assert list(map(as_line, suggest_guards("Never run `npm`. Do not edit `dist/`.", layout))) == [
        "deny path: web/dist/**"
    ]


def test_a_guard_that_the_rule_has_is_not_offered_again():
    assert suggest_guards("Never run `prettier`", None, [{"command": "prettier", "action": "warn"}]) == []
