"""No way of writing a path loses a rule: on the server, in the outage copy, or in a hook."""

import random
import unicodedata
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.instructions.scopes import scope_of
from openmemo.rulebook import Book, Rule
from openmemo.rules import globs
from tests.cast import R

PROD = "infra/prod/**"
IN_TEXT = [
    (PROD, "Look at @infra/prod/main.tf"),
    (PROD, "--- a/infra/prod/main.tf"),
    (PROD, "cat $REPO/infra/prod/main.tf"),
    (PROD, "请修改infra/prod/main.tf文件"),
    (PROD, "**infra/prod/main.tf** has failed"),
    ("文档/*.md", "请修改文档/说明.md文件"),
    ("app/(shop)/**", "The cart (app/(shop)/cart/page.tsx) is empty"),
    ("src/routes/**/+page.svelte", "Open [it](src/routes/cart/+page.svelte)."),
    ("app/[id]/page.tsx", "Fix app/[id]/page.tsx:12:3"),
    ("My Notes/*.md", 'Read "My Notes/to do.md" first'),
    ("docs/café/**", '"docs/caf\\303\\251/menu.md"'),
    (PROD, "Clean up infra/prod."),
    ("billing/**", "See @billing"),
    ("Dockerfile", "Shrink the Dockerfile."),
]
IN_FILES = [
    (PROD, "infra/dev/../prod/main.tf"),
    (PROD, "infra//prod/main.tf"),
    (PROD, "file:///repo/infra/prod/main.tf"),
    (PROD, "C:\\repo\\infra\\prod\\main.tf"),
    ("app/[id]/page.tsx", "app/[id]/page.tsx"),
    ("app/\\[id\\]/**", "app/[id]/page.tsx"),
    ("app/[user-id]/[[...slug]]/*.[jt]sx", "app/[user-id]/[[...slug]]/page.tsx"),
    ("docs/café/**", unicodedata.normalize("NFD", "docs/café/menu.md")),
    ("ui/**/*.{css,{scss,sass}}", "ui/a/b.sass"),
    ("lib/*.{go}", "lib/a.go"),
    ("*.vue, *.svelte", "ui/App.svelte"),
    ("{{name}}/**", "{{name}}/a.py"),
]
CASES = [(glob, {"text": text}) for glob, text in IN_TEXT] + [(glob, {"files": [file]}) for glob, file in IN_FILES]


def matched(glob, text="", files=()):
    book = Book([Rule("1", 1, R, "medium", paths=[glob])], [], [], [], "", 0, True)
    return bool(book.match(text, files, [])[0])


@pytest.mark.parametrize(("glob", "task"), CASES)
def test_the_copy_matches(glob, task):
    assert matched(glob, **task)


def test_the_server_accepts_each_glob_and_matches_it(reviewer, owner):
    for glob, task in CASES:
        rule = reviewer.rule(f"Mind {glob}", {}, paths=[glob])
        assert owner.rules(**task) == [f"Mind {glob}"], task
        reviewer.delete(rule)


@pytest.mark.parametrize(
    ("glob", "path"),
    [
        (PROD, "infra/production/main.tf"),
        (PROD, "vendor/infra/prod/main.tf"),
        (PROD, "infra/prod/../dev/main.tf"),
        ("app/\\[id\\]/**", "app/i/page.tsx"),
        ("*.vue, *.svelte", "ui/App.ts"),
    ],
)
def test_another_path_does_not_match(glob, path):
    assert not matched(glob, f"See {path}", [path])


@pytest.mark.parametrize(
    ("written", "globs"),
    [
        ("'app/\\[id\\]/**'", ["app/\\[id\\]/**"]),
        ("'src\\api\\*.py'", ["src/api/*.py"]),
        ("ui/*.{css,{scss,sass}}, lib/**", ["lib/**", "ui/*.{css,{scss,sass}}"]),
    ],
)
def test_an_import_keeps_escapes_and_nested_braces(written, globs):
    assert list(scope_of(".cursor/rules/a.mdc", f"---\nglobs: {written}\n---\nText")[0].paths) == globs


NAMES = st.sampled_from(
    ["src", "(shop)", "[id]", "+page", "café", "文档", "a", "v1.2", "@types", "__tests__", "$id", "x=1"]
)
PATHS = st.builds(
    lambda folders, name: "/".join([*folders, f"{name}.ts"]), st.lists(NAMES, min_size=1, max_size=3), NAMES
)
SPELLINGS = st.sampled_from(
    [
        str,
        str.upper,
        "./{}".format,
        "@{}".format,
        "b/{}".format,
        "/home/me/shop/{}".format,
        "../shop/{}".format,
        "$ROOT/{}".format,
        "${{ROOT}}/{}".format,
        "old/../{}".format,
        "{}:12".format,
        "{}#L12".format,
        "{}::test_it".format,
        lambda path: f"file:///shop/{quote(path)}",
        lambda path: path.replace("/", "//"),
        lambda path: path.replace("/", "/./"),
        lambda path: unicodedata.normalize("NFD", path),
    ]
)
SENTENCES = st.sampled_from(
    ["{}", "Fix {}.", "(see {})", "`{}`", '"{}",', "[it]({})", "请修改 {}文件", "{}?", "--out={}"]
)


@given(PATHS, st.sampled_from(["{path}", "{folder}/**", "{folder}/*.ts", "**/{name}"]), SPELLINGS, SENTENCES)
def test_no_spelling_of_a_path_loses_a_rule_that_its_plain_form_gets(path, form, spell, sentence):
    folder, _, name = path.rpartition("/")
    glob = form.format(path=path, folder=folder, name=name)
    assert matched(glob, files=[path])
    assert matched(glob, files=[spell(path)])
    assert matched(glob, sentence.format(spell(path)))


def test_the_search_for_a_globs_plain_part_rules_out_no_match():
    chance = random.Random(1)
    parts = ["a", "b", "ab", "**", "*", "a*", "?b", "[ab]", "{a,b}", "*.py", "x.py", "", ".", "a-b", "\\a", "[id]"]
    names = ["a", "b", "ab", "x.py", "a-b", "[id]", "i"]
    for _ in range(500):
        glob = "/".join(chance.choices(parts, k=chance.randint(1, 4)))
        files = globs.spellings("/".join(chance.choices(names, k=chance.randint(1, 4))) for _ in range(25))
        assert globs.matches([glob], files) == any(map(globs.compiled((glob,)).match_file, files)), glob
