"""The identity provider, as the server's settings describe it."""

import re
from dataclasses import dataclass

from django.conf import settings

from governance.models import Role

STRONGEST_FIRST = (Role.ADMIN, Role.REVIEWER, Role.VIEWER, Role.MEMBER)
ANY_DOMAIN = "*"


@dataclass(frozen=True)
class Provider:
    issuer: str
    client_id: str
    client_secret: str
    name: str
    scopes: str
    domains: tuple[str, ...]
    groups_claim: str
    groups: tuple[tuple[Role, tuple[str, ...]], ...]  # For the roles that have any, the strongest first.

    @property
    def sets_roles(self) -> bool:
        return any(role != Role.MEMBER for role, _ in self.groups)


def current() -> Provider | None:
    """None if there is no provider, or if its settings have a `problem`."""
    if not settings.CONFIG.oidc_issuer or _problem_with_provider():
        return None
    config = settings.CONFIG
    groups = ((role, _listed(getattr(config, f"oidc_{role}_groups"))) for role in STRONGEST_FIRST)
    return Provider(
        config.oidc_issuer,
        config.oidc_client_id,
        config.oidc_client_secret,
        config.oidc_name,
        " ".join(dict.fromkeys(["openid", *config.oidc_scopes.replace(",", " ").split()])),
        _domains(),
        config.oidc_groups_claim,
        tuple((role, names) for role, names in groups if names),
    )


def passwords_are_on() -> bool:
    """They stay on while there is no other way in."""
    return settings.CONFIG.passwords.lower() != "off" or current() is None


def problem() -> str:
    """What is wrong with the settings for signing in, if anything."""
    config = settings.CONFIG
    if config.passwords.lower() not in ("on", "off"):
        return "OPENMEMO_PASSWORDS must be on or off. Passwords stay on."
    if found := _problem_with_provider():
        return f"{found} Until then, single sign-on is off, and passwords are on."
    if config.passwords.lower() == "off" and not config.oidc_issuer:
        return "OPENMEMO_PASSWORDS is off, but OPENMEMO_OIDC_ISSUER is not set. Passwords stay on."
    return ""


def _problem_with_provider() -> str:
    config = settings.CONFIG
    required = {name: getattr(config, f"oidc_{name}") for name in ("issuer", "client_id", "client_secret")}
    if not any(required.values()):
        return ""
    if missing := [f"OPENMEMO_OIDC_{name.upper()}" for name, value in required.items() if not value]:
        return f"Set {' and '.join(missing)} too."
    is_address = re.fullmatch(r"https?://([\w.-]+|\[[\w:]+\])(:\d{1,5})?(/[\w./%~:-]*)?", config.oidc_issuer, re.ASCII)
    if not is_address or "/.well-known/" in config.oidc_issuer:
        return "Set OPENMEMO_OIDC_ISSUER to an address such as https://id.example.com, without /.well-known/."
    if config.oidc_issuer.startswith("http:") and is_address[1] not in ("localhost", "127.0.0.1", "[::1]"):
        return "Set OPENMEMO_OIDC_ISSUER to an https address."
    if not all(re.fullmatch(r"\*|[\w-]+(\.[\w-]+)*", domain) for domain in _domains()):
        return "Set OPENMEMO_OIDC_DOMAINS to domains with commas between, such as example.com."
    if not (_domains() or _listed(config.oidc_member_groups)):
        return (
            "Say who may sign in: set OPENMEMO_OIDC_DOMAINS or OPENMEMO_OIDC_MEMBER_GROUPS. "
            "The domain * lets in everyone whom the provider knows."
        )
    return ""


def _domains() -> tuple[str, ...]:
    return tuple(domain.removeprefix("@") for domain in _listed(settings.CONFIG.oidc_domains.lower()))


def _listed(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))
