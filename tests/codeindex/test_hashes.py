import ast
import inspect
import json.decoder
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openmemo import diff_extractions, extract_from_source
from openmemo.code.checking import check


def report(language, old, new):
    before, after = extract_from_source(old, language), extract_from_source(new, language)
    assert before.definitions
    assert not before.has_errors
    assert not after.has_errors
    return diff_extractions(before, after)


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        ("py", "def f(a,b):\n  return a+b", "# Adds\r\ndef f(a, b):  # why\r\n\r\n\treturn a + b  # so\r\n\t# end\r\n"),
        ("py", "def f(a):\n  return g('x', a)", 'def f(\n  a,\n):\n  """Doc."""\n  return g(\n    "x",\n    a,\n  )'),
        ("py", "def f():\n  x = a + b; y = 'it\\'s'", 'def f():\n  x = (\n    a\n    + b\n  )\n  y = "it\'s"'),
        ("py", "def f():\n  from a import b, c\n  if x: y", "def f():\n  from a import (b,\n c,)\n  if x:\n    y"),
        ("py", "class A:\n  def f(self): ...", 'class A:\n  "Doc."\n  def f(self):\n    "Doc."\n    ...'),
        ("js", "const f = x => { a(); b('c') }", '/** Doc */\nconst f = (x) => {\n  a()\n  /* so */\n  b("c");\n};'),
        ("js", "function f() { if (a) b(); else c() }", "function f() {\n if (a) b()\n else c();\n}"),
        (
            "tsx",
            "function f() { return <p a='b'>Hi you</p> }",
            'function f() {\n return (\n<p a="b">\n Hi\n you\n</p>\n);}',
        ),
        ("ts", "interface A { a: string, b(): void }", "interface A {\n  // A\n  a: string;\n  b(): void;\n}"),
        ("ts", "class A { @a() f() {} x = 1; y = 2 }", "class A {\n @a()\n f() {}\n x = 1\n y = 2\n}"),
        ("ts", "type A = 'a'|'b'", 'type A =\n  | "a"\n  | "b";'),
        ("py", "class A():\n  x = 1", "class A:\n  x = 1"),
        ("go", "package p\nfunc F() (int) { return 1 }", "package p\nfunc F() int { return 1 }"),
        ("tsx", "const f = () => <p>a <b/></p>", 'const f = () => <p>{/* c */}a{" "}\n<b/></p>'),
        ("go", "package p\nfunc f(){a();b(1,2)}", "package p\n// f.\nfunc f() {\n\ta()\n\tb(\n1,\n2,\n) // so\n}"),
        ("go", "package p\ntype A struct{a int;b int}", "package p\ntype (\nA struct {\n\ta int // so\n\tb int\n}\n)"),
    ],
)
def test_comments_and_formatting_change_nothing(language, old, new):
    assert not report(language, old, new).is_stale


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        ("py", "@login_required\ndef f(): ...", "def f(): ..."),
        ("py", "class A(B): ...", "class A(C): ..."),
        ("py", "def f(a, b): ...", "def f(a, *, b): ..."),
        ("py", "def f(a=' '): ...", "def f(a=''): ..."),
        ("ts", "export function f() {}", "function f() {}"),
        ("js", "function f() {}\nmodule.exports = { f }", "function f() {}\nmodule.exports = {}"),
        ("js", "export const a = 1, f = () => 1", "const a = 1, f = () => 1"),
        ("ts", "function f(a: string): void\nfunction f(a) {}", "function f(a: number): void\nfunction f(a) {}"),
        ("ts", "class A { get f(): string {} set f(v) {} }", "class A { get f(): number {} set f(v) {} }"),
        ("ts", "class A { @Auth() f() {} }", "class A { f() {} }"),
        ("go", "package p\ntype A struct{ a int }", "package p\ntype A struct{ a int64 }"),
        ("go", "package p\nfunc (a A) f() {}", "package p\nfunc (a *A) f() {}"),
    ],
)
def test_a_changed_signature_is_told_as_one(language, old, new):
    assert len(report(language, old, new).changed_signatures) == 1


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        ("py", "if a:\n  b\n  c", "if a:\n  b\nc"),
        ("py", "return not found", "return notfound"),
        ("py", "return\nx", "return x"),
        ("py", "x = '# a'", "x = '# b'"),
        ("py", "x = (a + b) * c", "x = a + b * c"),
        ("py", "x = (a,)", "x = (a)"),
        ("py", "x = a[b:]", "x = a[:b]"),
        ("py", "x = 'a,)'", "x = 'a)'"),
        ("py", "x = f'{a}'", "x = '{a}'"),
        ("js", "if (a) return; b()", "if (a) return b()"),
        ("js", "return\nb", "return b"),
        ("js", "if (a); b()", "if (a) b()"),
        ("js", "for (;a;) b()", "for (a;;) b()"),
        ("js", "x = /a b/", "x = /ab/"),
        ("js", "x = `// a`", "x = `// b`"),
        ("js", "g((a, b))", "g(a, b)"),
    ],
)
def test_a_changed_body_is_told_as_one(language, old, new):
    form = {"py": lambda body: "def f():\n" + textwrap.indent(body, "  "), "js": "function f() {{ {} }}".format}[
        language
    ]
    found = report(language, form(old), form(new))
    assert (found.changed_functions, found.changed_bodies, found.changed_signatures) == (["f"], ["f"], [])


def test_additions_and_removals():
    found = report("py", "def a(): ...\nclass B: ...", "def c(): ...")
    assert (found.added_functions, found.removed_functions, found.removed_classes) == (["c"], ["a"], ["B"])


def test_stored_anchors_depend_on_these_very_hashes():
    sources = {"py": "def f(a='b c'):\n  if a:\n    g(a)\n  h()", "ts": "export const f = (a: T) => { g(a); h() }"}
    found = [extract_from_source(source, language).functions[0].ast_hash for language, source in sources.items()]
    assert found == ["762b7ea57141ddf6", "fe09f1e48d3e6ba0"]


REAL = ast.unparse(ast.parse(inspect.getsource(json.decoder))).splitlines()


@given(st.lists(st.sampled_from(["", '  # it\'s (a) "note"', " \t"]), min_size=len(REAL), max_size=len(REAL)))
@settings(max_examples=20)
def test_notes_at_the_end_of_any_lines_change_nothing(notes):
    assert not report("py", "\n".join(REAL), "\r\n".join(map("".join, zip(REAL, notes, strict=True)))).is_stale


PIECES = (
    "def |class |func |function |type |import |export |const |interface |f|é|(|)|{|}|[|]|:|;|,|.|=|=>|*|@|'|\"|`|/|#|\\"
)


@given(
    st.lists(st.sampled_from([*PIECES.split("|"), "\n", " ", "\0"]), max_size=30),
    st.sampled_from(["py", "go", "js", "tsx"]),
)
@settings(max_examples=1500)
def test_any_text_gives_definitions_within_it(pieces, language):
    source = "".join(pieces)
    for definition in extract_from_source(source, language).definitions:
        assert 1 <= definition.line_start <= source.count("\n") + 2


PYTHON = "class A:\n  async def f(self, a: int, *, b: str = 'x') -> bool: ..."
OVERLOADED = "export function f(a: string): string;\nexport function f(a: number, b?: number): number {}"


@pytest.mark.parametrize(
    ("language", "real", "remembered", "differences"),
    [
        ("py", PYTHON, 'async def f(self,a:int,*,b:str="x")->bool:', []),
        ("py", PYTHON, "async def A.f(a, *, b)", []),
        ("py", PYTHON, "async def f(a: str, b)", ["The type of a is int, not str.", "b is keyword only."]),
        (
            "py",
            PYTHON,
            "def f(a) -> int",
            ["Its return type is bool, not int.", "It is async.", "Its parameters are (a, b), not (a)."],
        ),
        ("ts", OVERLOADED, "f(a: number, b?: number): number", []),
        ("ts", OVERLOADED, "function f(a: number, b: number)", ["b is optional."]),
        ("go", "package p\nfunc (s *S) f(a, b int) error {}", "func (s *S) f(a int, b int) error", []),
        ("go", "package p\nfunc f(a int) {}", "f(string)", ["The type of a is int, not string."]),
    ],
)
def test_a_remembered_signature_is_held_against_the_real_one(language, real, remembered, differences):
    definitions = [function.to_dict() for function in extract_from_source(real, language).functions]
    assert check(remembered, language, definitions).differences == differences


def test_a_rune_is_not_a_string():
    assert report("go", "package p\nfunc f(){x('a')}", 'package p\nfunc f(){x("a")}').is_stale


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("tsx", 'export function f(a: A & B) { return <a href="/s?a=1&b=2">Terms & Conditions</a> }'),
        ("js", "function f() { return <p>R&D</p> }"),
        ("ts", "export type * from './a'\nfunction f() { g<typeof import('a')>() }"),
        ("ts", "interface f<in T, out U> { a: import('a').B<C>[] }"),
        ("py", "def f[T=int, U: str = list[int]](a=1): ..."),
        ("tsx", "export const f = memo(forwardRef((p: P) => <p />))"),
    ],
)
def test_valid_code_that_trips_a_grammar_is_read_as_written(language, source):
    found = extract_from_source(source, language)
    assert (found.has_errors, found.definitions[0].name) == (False, "f")
    assert found.definitions[0].raw_signature in source
