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
    """Against the nearest of a symbol's definitions, since it may have overloads."""
    readings = read(remembered, language)
    verdicts = (compared(said, real) for said in readings for real in definitions)
    return min(verdicts, key=lambda each: (len(each.differences), len(each.omissions)))


def read(signature: str, language: str) -> list[Facts]:
    written = re.sub(r"(?::\s*(?:\.\.\.|pass)?|\{\s*|;)\s*$", "", signature.strip())
    written = re.sub(r"^((?:async |def |function |func )*)(?:[\w$]+\.)+(?=[\w$#]+\s*[(<\[])", r"\1", written)
    for source in language_named(language).completions(written):
        found = extract_from_source(source, language)
        named = [each for each in found.definitions if each.name != "_"]
        if named and not found.has_errors:
            return [each.to_dict() for each in named if each.qualified_name == named[0].qualified_name]
    raise Unreadable(f"This is not a signature in {language}. Write it as the code would.")


def same(a: str | None, b: str | None) -> bool:
    first, second = (re.sub(r"\s+|[,;](?=\s*[)\]}>])", "", each or "").replace("'", '"') for each in (a, b))
    return first == second


def compared(said: Facts, real: Facts) -> Verdict:
    verdict = Verdict([], [])

    def hold(what: str, stated: str | None, actual: str | None) -> None:
        if stated and not same(stated, actual):
            verdict.differences.append(
                f"{what} is {actual}, not {stated}." if actual else f"{what} is not {stated}: none is declared."
            )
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
        hold("Its definition", *(each["raw_signature"].partition(each["name"])[2].strip() for each in (said, real)))
    else:
        hold("Its return type", said["return_type"], real["return_type"])
        if said["is_async"] != real["is_async"]:
            verdict.differences.append(f"It is {'not ' * said['is_async']}async.")
        ours, theirs = (without_receiver(each["parameters"]) for each in (said, real))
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
    if len(said) != len(real) or any(
        a["name"] and not same(a["name"], b["name"]) for a, b in zip(said, real, strict=True)
    ):
        names = [", ".join(each["name"] or each["type"] for each in side) for side in (real, said)]
        yield f"Its parameters are ({names[0]}), not ({names[1]})."
