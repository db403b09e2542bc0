"""What each language's own parser finds in a file: (kind, qualified name, line) -> parameters."""

import ast
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
Row = tuple[str, str, int, list[Any]]  # function, class or import; name; line; [name, type, default] of each parameter


def python(paths: list[Path]) -> list[list[Row]]:
    return [list(in_python(ast.parse(path.read_bytes()))) for path in paths]


def in_python(tree: ast.AST) -> Iterator[Row]:
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield "function", node.name, node.lineno, parameters_of(node.args)
        elif isinstance(node, ast.ClassDef):
            yield "class", node.name, node.lineno, []
        elif isinstance(node, ast.Import):
            yield from (("import", alias.name, node.lineno, []) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "import", "." * node.level + (node.module or ""), node.lineno, []


def parameters_of(given: ast.arguments) -> list[Any]:
    positional = [*given.posonlyargs, *given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults
    rows = [("", arg, default) for arg, default in zip(positional, defaults, strict=True)]
    rows += [("*", given.vararg, None)] if given.vararg else []
    rows += [("", arg, default) for arg, default in zip(given.kwonlyargs, given.kw_defaults, strict=True)]
    rows += [("**", given.kwarg, None)] if given.kwarg else []
    return [
        [stars + arg.arg, arg.annotation and ast.unparse(arg.annotation), default and ast.unparse(default)]
        for stars, arg, default in rows
    ]


def respelled(expression: str | None) -> str | None:
    """As `ast` would write it."""
    try:
        return expression and ast.unparse(ast.parse(f"[{expression}\n]", mode="eval"))[1:-1]
    except SyntaxError:
        return expression


def typescript(paths: list[Path], compiler: Path) -> list[list[Row]]:
    return run(["node", str(HERE / "oracle.cjs"), str(compiler.resolve())], paths)


def go(paths: list[Path]) -> list[list[Row]]:
    return run(["go", "run", str(HERE / "oracle.go")], paths)


def run(command: list[str], paths: list[Path]) -> list[list[Row]]:
    done = subprocess.run(command, input=json.dumps(list(map(str, paths))), capture_output=True, text=True, check=True)
    return json.loads(done.stdout)
