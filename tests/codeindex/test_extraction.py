import json
import subprocess
import sys
import threading

import pytest

from openmemo import (
    FileWatcher,
    SemanticObservation,
    Unreadable,
    extract_from_file,
    extract_from_source,
    extract_project,
    reconcile,
)
from openmemo.code.languages import language_named
from tests.codeindex.trees import plant
from tests.live import command, json_from


def signatures(source, language):
    found = extract_from_source(source, language)
    assert not found.has_errors
    return [(definition.kind, definition.qualified_name, definition.contract) for definition in found.definitions]


def parameters(source, language):
    return [
        tuple(vars(parameter).values()) for parameter in extract_from_source(source, language).functions[0].parameters
    ]


def imports(source, language):
    return [(i.module, i.names, i.alias, i.is_wildcard) for i in extract_from_source(source, language).imports]


def test_python_definitions_are_found_wherever_they_stand():
    source = """
if DEBUG:
    def log(): ...
else:
    try:
        class Outer[T](Base, metaclass=Meta):
            class Inner: ...
            @staticmethod
            async def run[U](x: U,  # why
                y) -> T:
                "Runs."
                def helper(): ...
    except* ImportError:
        def fallback(): ...
type Pair[T] = tuple[T, T]
type(x).y = 1
"""
    assert signatures(source, "python") == [
        ("function", "log", "def log()"),
        ("class", "Outer", "class Outer[T](Base, metaclass=Meta)"),
        ("class", "Outer.Inner", "class Inner"),
        ("method", "Outer.run", "@staticmethod\nasync def run[U](x: U,\n    y) -> T"),
        ("function", "Outer.run.helper", "def helper()"),
        ("function", "fallback", "def fallback()"),
        ("type_alias", "Pair", "type Pair[T] = tuple[T, T]"),
    ]
    outer = extract_from_source(source, "py", "a.py").classes[0]
    [run] = outer.methods
    assert outer.bases == ["Base"]
    assert run.is_async is True
    assert run.is_static is True
    assert run.docstring == "Runs."
    assert (run.parent_class, run.type_parameters, run.active_pointer) == ("Outer", "[U]", "a.py#L9-L12")


def test_python_parameters_are_read_with_their_kinds():
    assert parameters("def f(a, /, b: str = '#', *args: int, c, d=2, **rest: str): ...", "python") == [
        ("a", None, None, False, "positional_only"),
        ("b", "str", "'#'", True, "positional"),
        ("*args", "int", None, True, "variadic"),
        ("c", None, None, False, "keyword_only"),
        ("d", None, "2", True, "keyword_only"),
        ("**rest", "str", None, True, "keywords"),
    ]
    assert parameters("def f(*, a): ...", "python") == [("a", None, None, False, "keyword_only")]


def test_python_imports_are_found_wherever_they_stand():
    source = "import a.b as c, d\nfrom ..e import (f as g)\ndef h():\n    from i import *"
    assert imports(source, "python") == [
        ("a.b", [], "c", False),
        ("d", [], None, False),
        ("..e", ["f"], "g", False),
        ("i", [], None, True),
    ]


def test_go():
    source = """package p
import ( f "fmt"; . "math"; _ "embed" )
type (
    // Stack holds things.
    Stack[T any] struct { sync.Mutex; items []T `json:"i"` }
    Reader interface { io.Closer; Read(p []byte) (n int, err error) }
    ID = string
    Celsius float64
)
func (s *Stack[T]) Push(a, b T, rest ...T) {}
func mapped[K comparable](map[K]int) (K, error) { type pair struct{} }
"""
    assert signatures(source, "go") == [
        ("struct", "Stack", 'type Stack[T any] struct { sync.Mutex; items []T `json:"i"` }'),
        ("interface", "Reader", "type Reader interface { io.Closer; Read(p []byte) (n int, err error) }"),
        ("interface_method", "Reader.Read", "Read(p []byte) (n int, err error)"),
        ("type_alias", "ID", "type ID = string"),
        ("type", "Celsius", "type Celsius float64"),
        ("method", "Stack.Push", "func (s *Stack[T]) Push(a, b T, rest ...T)"),
        ("struct", "mapped.pair", "type pair struct{}"),
        ("function", "mapped", "func mapped[K comparable](map[K]int) (K, error)"),
    ]
    stack, reader, *_ = extract_from_source(source, "go").classes
    assert stack.bases == ["sync.Mutex"]
    assert reader.bases == ["io.Closer"]
    assert stack.docstring == "Stack holds things."
    assert [(parameter.name, parameter.type) for parameter in stack.methods[0].parameters] == [
        ("a", "T"),
        ("b", "T"),
        ("rest", "...T"),
    ]
    assert imports(source, "go") == [("fmt", [], "f", False), ("math", [], None, True), ("embed", [], "_", False)]


def test_typescript_definitions_are_found():
    source = """
export default function (a) {}
@Component({}) export abstract class Shape<T> extends Base<T> implements A, B {
  abstract area(): number;
  @Input() @Other() static async load(): Promise<void> {}
  get size(): number { return 1 }
  onClick = (event: Event): void => {};
  #secret() {}
}
export interface Cart extends Base { total(): number }
enum Colour { Red }
export type Id = string | number;
export function pick(a: string): string;
export function pick(a: any) { return a }
export const same = x => x, other = async <T,>(y: T) => y;
namespace Tools { export function tool() {} }
function later() {}
export { later };
"""
    assert signatures(source, "typescript") == [
        ("function", "default", "export default function (a)"),
        ("class", "Shape", "@Component({})\nexport abstract class Shape<T> extends Base<T> implements A, B"),
        ("method", "Shape.area", "abstract area(): number"),
        ("method", "Shape.load", "@Input()\n@Other()\nstatic async load(): Promise<void>"),
        ("getter", "Shape.size", "get size(): number"),
        ("method", "Shape.onClick", "onClick = (event: Event): void =>"),
        ("method", "Shape.#secret", "#secret()"),
        ("interface", "Cart", "export interface Cart extends Base { total(): number }"),
        ("interface_method", "Cart.total", "total(): number"),
        ("enum", "Colour", "enum Colour { Red }"),
        ("type_alias", "Id", "export type Id = string | number"),
        ("function", "pick", "export function pick(a: string): string"),
        ("function", "pick", "export function pick(a: any)"),
        ("arrow_function", "same", "export const same = x =>"),
        ("arrow_function", "other", "export const other = async <T,>(y: T) =>"),
        ("function", "Tools.tool", "export function tool()"),
        ("function", "later", "export function later()"),
    ]
    shape = extract_from_source(source, "ts").classes[0]
    assert shape.bases == ["Base<T>", "A", "B"]
    assert [method.is_exported for method in shape.methods] == [True, True, True, True, False]


def test_typescript_parameters_are_read_with_their_kinds():
    assert parameters("function f({a, b}: P, [c] = [], d?: string, ...rest: number[]) {}", "typescript") == [
        ("{a, b}", "P", None, False, "positional"),
        ("[c]", None, "[]", True, "positional"),
        ("d", "string", None, True, "positional"),
        ("...rest", "number[]", None, True, "variadic"),
    ]


def test_javascript(tmp_path):
    source = """
import React, { useState as state } from "react";
import * as path from 'path';
export * from "./all";
export { a as b } from "./some";
const fs = require("fs"), { join } = require("path"), not = "require('no')";
exports.read = function (name, mode = "r") {};
module.exports = { write({ text }, ...rest) {}, local };
function local() { const inner = () => <p>it's {1} // not a comment</p>; }
Queue.prototype.push = function () {};
"""
    found = extract_from_file(plant(tmp_path, {"a.MJS": source}) / "a.MJS")
    assert [(function.qualified_name, function.is_exported) for function in found.functions] == [
        ("read", True),
        ("write", True),
        ("local", True),
        ("local.inner", False),
        ("Queue.push", False),
    ]
    assert [(parameter.name, parameter.default) for parameter in found.functions[0].parameters] == [
        ("name", None),
        ("mode", '"r"'),
    ]
    assert imports(source, "jsx") == [
        ("react", ["default", "useState"], None, False),
        ("path", [], "path", True),
        ("./all", [], None, True),
        ("./some", ["a"], "b", False),
        ("fs", [], "fs", False),
        ("path", ["join"], None, False),
    ]


def test_a_syntax_error_is_flagged_with_its_line():
    assert extract_from_source("def good(): ...\n\ndef bad(a, :\n", "python").error_line == 3


def test_source_that_cannot_be_read_says_why():
    with pytest.raises(Unreadable, match="no parser for 'cobol'"):
        extract_from_source("", "cobol")
    with pytest.raises(Unreadable, match="deeply nested"):
        extract_from_source("f(() => " * 1500 + ")" * 1500, "js")


def test_the_time_limit_holds_after_the_parse_too():
    reader = language_named("js").reader("const fs = require('fs')", "javascript", None)
    reader.deadline = 0
    with pytest.raises(Unreadable, match="over 20 seconds"):
        reader.read()


def test_a_project_is_read_as_git_sees_it_and_never_outside_its_root(tmp_path):
    plant(tmp_path, {"outside/secret.py": "def secret(): ..."})
    files = {
        "bom.py": "\ufeffdef bom(): ...",
        "latin.py": "def café(): ...".encode("latin-1"),
        "declared.py": "# coding: koi8-r\ndef мир(): ...".encode("koi8-r"),
        "wide.ts": "function wide() {}".encode("utf-16"),
        "binary.py": b"\x7fELF\0\0",
        "huge.js": b"a" * 2_100_000,
        ".gitignore": "*.gen.py\n/out\n\\\n",
        "a.gen.py": "def generated(): ...",
        "sub/.gitignore": "!kept.gen.py",
        "sub/kept.gen.py": "def kept(): ...",
    }
    hidden = {f"{folder}/a.py": "def hidden(): ..." for folder in ("out", "dist", "node_modules", "sub/dist")}
    root = plant(tmp_path / "root", files | hidden)
    (root / "link.py").symlink_to(tmp_path / "outside/secret.py")
    (root / "folder").symlink_to(tmp_path / "outside")
    project = extract_project(root, ["dist"])
    assert [f.name for file in project.files for f in file.functions] == ["bom", "мир", "café", "kept", "wide"]
    assert {path: why.split(",")[0] for path, why in project.skipped.items()} == {
        "binary.py": "It is not text.",
        "huge.js": "It is larger than 2 MB.",
        "link.py": "It is a symbolic link",
    }
    assert json_from("code", "extract", root, "--project")["total_functions"] == 7
    assert json_from("code", "extract", root, "--exclude", "dist", "sub")["total_functions"] == 4
    assert "def bom()" in command("code", "extract", root / "bom.py").stdout
    assert json_from("code", "extract", root / "bom.py", "--symbolic")["facts"][0]["identifier"] == "bom"
    assert "not text" in command("code", "extract", root / "binary.py", status=1).stderr


def test_the_two_tracks_stay_apart():
    found = extract_from_source("import os\ndef f(a): ...", "python", "a.py")
    entry = json.loads(reconcile(found, SemanticObservation("It takes b.", ["Be quick"])).to_json())
    [fact] = entry["symbolic_layer"]["facts"]
    assert (fact["raw_contract"], fact["dependencies"], fact["active_pointer"]) == ("def f(a)", ["os"], "a.py#L2-L2")
    assert entry["semantic_layer"]["intent_context"] == "It takes b."


def test_the_library_needs_no_django():
    script = "import sys, codeindex; codeindex.extract_from_source('', 'go'); print('django' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_a_watcher_tells_each_change(tmp_path):
    watcher, events, told = FileWatcher(plant(tmp_path, {"a.py": "", "b.py": ""})), [], threading.Semaphore(0)
    watcher.on_change(lambda event: (events.append((event.event_type, event.path[-4:])), told.release()))
    plant(tmp_path, {"a.py": "x = 1", "b.py": None, "c.py": ""})
    watcher.start(0.01)
    assert all(told.acquire(timeout=30) for _ in range(3))
    watcher.stop()
    assert events == [("modified", "a.py"), ("deleted", "b.py"), ("created", "c.py")]
