"""An import path of release 0.1.0."""

import re
from typing import Any

from openmemo.hooks.setup import TIMEOUT as TIMEOUT
from openmemo.hosts.catalog import CATALOG
from openmemo.hosts.configured import is_ours as is_ours
from openmemo.hosts.configured import without_ours

OURS = re.compile(r"openmemo(\.exe)?['\"]? hook claude-code")
plan = CATALOG["claude-code"].plan


def with_hook(groups: list[Any], hook: dict[str, Any]) -> list[Any]:
    return groups if {"hooks": [hook]} in groups else [*without_ours(groups), {"hooks": [hook]}]
