"""Findings for people, and for the tools that show them in a pull request."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from openmemo.checks.findings import KINDS, Finding
from openmemo.version import __version__


def as_line(finding: Finding) -> str:
    return f"{finding.file}:{finding.line}: {finding.kind}: {finding.message}"


def as_record(finding: Finding) -> dict[str, Any]:
    other = {"other": {"file": finding.other_file, "line": finding.other_line}} if finding.other_file else {}
    return {name: getattr(finding, name) for name in ("kind", "file", "line", "message")} | other


def as_annotation(finding: Finding, prefix: str) -> str:
    """A command to GitHub Actions. `prefix` is the way from the top of the repository to the project."""
    file = escaped(prefix + finding.file).replace(":", "%3A").replace(",", "%2C")
    return f"::error file={file},line={finding.line},title={finding.kind}::{escaped(finding.message)}"


def escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def as_sarif(findings: Sequence[Finding], notes: Sequence[str], prefix: str) -> dict[str, Any]:
    def result(finding: Finding) -> dict[str, Any]:
        file = {"uri": quote(prefix + finding.file, errors="surrogateescape")}
        place = {"physicalLocation": {"artifactLocation": file, "region": {"startLine": finding.line}}}
        return {"ruleId": finding.kind, "level": "error", "message": {"text": finding.message}, "locations": [place]}

    rules = [{"id": kind, "shortDescription": {"text": text}} for kind, text in KINDS.items()]
    said = [{"level": "warning", "message": {"text": note}} for note in notes]
    run = {
        "tool": {"driver": {"name": "openmemo", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": said}],
        "results": list(map(result, findings)),
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
