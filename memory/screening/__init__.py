"""Screening text for prompt injection and for credentials. It is a warning; identity is the defence."""

from dataclasses import dataclass

from governance.secret_detection import credentials_in
from memory.screening import cascade, patterns

CREDENTIAL, INJECTION = "credential", "injection"


@dataclass(frozen=True)
class Flag:
    kind: str
    span: tuple[int, int]
    reason: str


def screen(text: str, *, in_bulk: bool = False) -> list[Flag]:
    injections = patterns.injections_in(text) or cascade.injections_in(text, in_bulk=in_bulk)
    credentials = [Flag(CREDENTIAL, *found) for found in credentials_in(text)]
    return credentials + [Flag(INJECTION, *found) for found in injections]
