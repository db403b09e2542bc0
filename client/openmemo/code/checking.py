"""Holding a remembered signature against the real one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from openmemo.code.extraction import extract_from_source
from openmemo.code.facts import Unreadable
from openmemo.code.languages import language_named

Facts = Mapping[str, Any]  # A definition, as `to_dict` gives it.
RECEIVERS = ("self", "cls", "this")


class Verdict(NamedTuple):
    differences: list[str]  # What it gets wrong.
    omissions: list[str]  # What it leaves unsaid, such as a type.


def check(remembered: str, language: str, definitions: Sequence[Facts]) -> Verdict:
    """Compare a signature with the nearest of a symbol's definitions, since it may have overloads."""
    readings = read(remembered, language)
    verdicts = (compared(reading, real) for reading in readings for real in definitions)
    return min(verdicts, key=lambda verdict: (len(verdict.differences), len(verdict.omissions)))


def read(signature: str, language: str) -> list[Facts]:
    written = re.sub(r"(?::\s*(?:\.\.\.|pass)?|\{\s*|;)\s*$", "", signature.strip())
    written = re.sub(r"^((?:async |def |function |func )*)(?:[\w$]+\.)+(?=[\w$#]+\s*[(<\[])", r"\1", written)
    for source in language_named(language).completions(written):
        found = extract_from_source(source, language)
        named = [definition for definition in found.definitions if definition.name != "_"]
        if named and not found.has_errors:
            first = named[0].qualified_name
            return [definition.to_dict() for definition in named if definition.qualified_name == first]
    raise Unreadable(f"This is not a signature in {language}. Write it as the code would.")


def same(a: str | None, b: str | None) -> bool:
    first, second = (re.sub(r"\s+|[,;](?=\s*[)\]}>])", "", text or "").replace("'", '"') for text in (a, b))
    return first == second


def compared(said: Facts, real: Facts) -> Verdict:
    verdict = Verdict([], [])

    def hold(what: str, stated: str | None, actual: str | None) -> None:
        if stated and not same(stated, actual):
            truth = f"{actual}, not {stated}." if actual else f"not {stated}: none is declared."
            verdict.differences.append(f"{what} is {truth}")
        elif actual and not stated:
            verdict.omissions.append(f"{what} is {actual}.")

    hold("Its name", said["name"], real["name"])
    hold("Its list of type parameters", said["type_parameters"], real["type_parameters"])
    hold("Its list of decorators", " ".join(said["decorators"]), " ".join(real["decorators"]))
    if ("parameters" in said) != ("parameters" in real) or ("bases" in real and said["kind"] != real["kind"]):
        verdict.differences.append(f"Its kind is {real['kind']}, not {said['kind']}.")
    elif real["kind"] == "class":
        hold("Its list of bases", ", ".join(said["bases"]), ", ".join(real["bases"]))
    elif "bases" in real:
        hold("Its definition", *(side["raw_signature"].partition(side["name"])[2].strip() for side in (said, real)))
    else:
        hold("Its return type", said["return_type"], real["return_type"])
        if said["is_async"] != real["is_async"]:
            verdict.differences.append("It is not async." if said["is_async"] else "It is async.")
        ours, theirs = (without_receiver(side["parameters"]) for side in (said, real))
        verdict.differences.extend(misnamed(ours, theirs))
        for a, b in zip(ours, theirs, strict=False):
            if not a["name"] or same(a["name"], b["name"]):
                hold(f"The type of {b['name']}", a["type"], b["type"])
                hold(f"The default of {b['name']}", a["default"], b["default"])
                if a["kind"] != b["kind"]:
                    verdict.differences.append(f"{b['name']} is {b['kind'].replace('_', ' ')}.")
                elif a["optional"] != b["optional"] and not (a["default"] or b["default"]):
                    verdict.differences.append(f"{b['name']} is {'optional' if b['optional'] else 'required'}.")
    return verdict


def without_receiver(parameters: Sequence[Facts]) -> Sequence[Facts]:
    return parameters[1:] if parameters and parameters[0]["name"] in RECEIVERS else parameters


def misnamed(said: Sequence[Facts], real: Sequence[Facts]) -> Iterator[str]:
    pairs = zip(said, real, strict=True)
    if len(said) != len(real) or any(a["name"] and not same(a["name"], b["name"]) for a, b in pairs):
        names = [", ".join(parameter["name"] or parameter["type"] for parameter in side) for side in (real, said)]
        yield f"Its parameters are ({names[0]}), not ({names[1]})."
