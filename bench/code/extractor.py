"""Run one library over some files, in an interpreter that has it. Prints its time, and what it found."""

import json
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any


def rows_in(found: dict[str, Any]) -> list[Any]:
    # Methods may be listed flat, under their class, or both.
    methods = [method for cls in found["classes"] for method in cls["methods"] if method not in found["functions"]]
    rows = [
        [
            "function",
            function["name"],
            function["line_start"],
            [[p["name"], p["type"], p["default"]] for p in function["parameters"]],
        ]
        for function in found["functions"] + methods
    ]
    rows += [["class", cls["name"], cls["line_start"], []] for cls in found["classes"]]
    return rows + [["import", imported["module"], imported["line"], []] for imported in found["imports"]]


def main(library: str, language: str) -> None:
    extract = import_module(library).extract_from_source
    sources = [Path(path).read_text(errors="replace") for path in json.load(sys.stdin)]
    extract("", language)
    start = time.process_time()
    results = [extract(source, language) for source in sources]
    seconds = time.process_time() - start
    print(json.dumps({"seconds": seconds, "rows": [rows_in(result.to_dict()) for result in results]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
