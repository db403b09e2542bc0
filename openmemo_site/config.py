"""Settings an operator can change: environment variables first, then config.toml in the home folder."""

import os
import re
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from openmemo import files
from openmemo_site.errors import LaunchError

EMAIL_URL = r"smtp(s|\+tls)?://([^@/\s]+@)?([\w.-]+|\[[\w:]+\])(:[1-5]?\d{1,4})?/?"
RATE_PERIODS = {"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
SWITCH = {"on": True, "true": True, "1": True, "off": False, "false": False, "0": False}
ENGLISH_MODELS = {
    "embedder": "intfloat/e5-small-v2",
    "judge": "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    "judge_embedder": "sentence-transformers/all-MiniLM-L6-v2",
}
MULTILINGUAL_MODELS = {
    "embedder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "judge": "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli",
    "judge_embedder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}


@dataclass(frozen=True)
class Config:
    database_url: str = ""
    public_url: str = ""
    secret_key: str = field(default="", repr=False)
    rate_limit: str = "6000/min"
    postgres_bin: str = ""
    encryption_keys_file: str = ""
    web_workers: str = "2"
    multilingual: str = "off"
    embedding_model: str = ""
    embedding_url: str = ""
    embedding_api_key: str = field(default="", repr=False)
    rerank_model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    judge_model: str = ""
    judge_embedding_model: str = ""
    screening_model: str = "intfloat/e5-small-v2"
    opinion_url: str = ""
    opinion_model: str = ""
    opinion_api_key: str = field(default="", repr=False)
    observer_url: str = ""
    observer_model: str = ""
    observer_api_key: str = field(default="", repr=False)
    email_url: str = field(default="", repr=False)
    email_from: str = ""
    log_level: str = "warning"
    # A mistake in these must not stop the server, so `governance.sso.provider` checks them when they are used.
    oidc_issuer: str = ""
    oidc_client_id: str = ""
    oidc_client_secret: str = field(default="", repr=False)
    oidc_name: str = "single sign-on"
    oidc_scopes: str = "openid email profile"
    oidc_domains: str = ""
    oidc_groups_claim: str = "groups"
    oidc_admin_groups: str = ""
    oidc_reviewer_groups: str = ""
    oidc_viewer_groups: str = ""
    oidc_member_groups: str = ""
    passwords: str = "on"

    def __post_init__(self) -> None:
        if 0 < len(self.secret_key) < 50:
            raise LaunchError("OPENMEMO_SECRET_KEY needs 50 characters or more. Copy a node's secrets/secret-key.")
        if self.log_level.lower() not in ("info", "warning"):
            raise LaunchError(f"OPENMEMO_LOG_LEVEL is {self.log_level!r}. Use warning, or info for every request.")
        if self.multilingual.lower() not in SWITCH:
            raise LaunchError(f"OPENMEMO_MULTILINGUAL is {self.multilingual!r}. Use on or off.")
        if self.email_url and not (re.fullmatch(EMAIL_URL, self.email_url) and "@" in self.email_from):
            raise LaunchError(
                "Email needs OPENMEMO_EMAIL_URL, such as smtp+tls://USER:PASSWORD@HOST:587 (or smtps:// or smtp://), "
                "and an address in OPENMEMO_EMAIL_FROM."
            )
        if not re.fullmatch(r"[1-9][0-9]?", self.web_workers):
            raise LaunchError(f"OPENMEMO_WEB_WORKERS is {self.web_workers!r}. Use a number from 1 to 99.")
        if self.public_url and not re.fullmatch(r"https?://([\w.-]+|\[[\w:]+\])(:\d+)?/?", self.public_url):
            raise LaunchError(
                f"OPENMEMO_PUBLIC_URL is {self.public_url!r}. "
                "Use a scheme and a host with no path, such as https://memo.example.com."
            )
        if self.embedding_url:
            _check_endpoint("embedding", self.embedding_url, self.embedding_api_key)
        for use, title in (("opinion", "A second opinion"), ("observer", "The observer")):
            url, model, key = (getattr(self, f"{use}_{part}") for part in ("url", "model", "api_key"))
            if bool(url) != bool(model):
                raise LaunchError(f"{title} needs both {variable(f'{use}_url')} and {variable(f'{use}_model')}.")
            if url:
                _check_endpoint(use, url, key)

    @property
    def is_multilingual(self) -> bool:
        return SWITCH[self.multilingual.lower()]

    @property
    def models(self) -> dict[str, str]:
        """The model of each role in `memory.inference.catalog`."""
        default = MULTILINGUAL_MODELS if self.is_multilingual else ENGLISH_MODELS
        return {
            "embedder": self.embedding_model or default["embedder"],
            "reranker": self.rerank_model,
            "judge": self.judge_model or default["judge"],
            "changes": self.judge_model or default["judge"],
            # The judge's thresholds belong to this model, whichever one recall uses.
            "judge_embedder": self.judge_embedding_model or default["judge_embedder"],
            "screen": self.screening_model,
            "screen_judge": self.judge_model or ENGLISH_MODELS["judge"],
            "opinion": self.opinion_model or "none",
            "observer": self.observer_model or "none",
        }

    @property
    def public_host(self) -> str:
        return bracketed(urlsplit(self.public_url).hostname or "")

    @property
    def rate(self) -> tuple[int, int] | None:
        """Requests allowed, and in how many seconds."""
        if self.rate_limit.lower() == "off":
            return None
        count, _, period = self.rate_limit.lower().partition("/")
        if not re.fullmatch(r"[1-9][0-9]{0,8}", count) or period not in RATE_PERIODS:
            raise LaunchError(f"OPENMEMO_RATE_LIMIT is {self.rate_limit!r}. Use a form such as 100/s, 6000/min or off.")
        return int(count), RATE_PERIODS[period]


def _check_endpoint(use: str, url: str, key: str) -> None:
    if not re.fullmatch(r"https?://([\w.-]+|\[[\w:]+\])(:\d{1,5})?(/[\w./%~:-]*)?", url, re.ASCII):
        raise LaunchError(
            f"{variable(f'{use}_url')} must be the base of an OpenAI-compatible API, such as "
            f"http://127.0.0.1:11434/v1. A key goes in {variable(f'{use}_api_key')}."
        )
    if not re.fullmatch(r"[!-~]*", key):
        raise LaunchError(f"{variable(f'{use}_api_key')} has a space, or a character that is not ASCII.")


def bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def is_root() -> bool:
    return os.geteuid() == 0


def home_folder() -> Path:
    return files.home_folder().resolve()


def cache_folder() -> Path:
    """Programs and compiled models, shared by all homes. Root's must be reachable by the database's user."""
    default = platformdirs.site_cache_dir("openmemo") if is_root() else platformdirs.user_cache_dir("openmemo")
    return Path(os.environ.get("OPENMEMO_CACHE") or default).expanduser().resolve()


def variable(name: str) -> str:
    return "DATABASE_URL" if name == "database_url" else f"OPENMEMO_{name.upper()}"


def load_config() -> Config:
    names = [setting.name for setting in fields(Config)]
    values = _read_file(home_folder() / "config.toml", names)
    values |= {name: value for name in names if (value := os.environ.get(variable(name), "").strip())}
    return Config(**values)


def _read_file(path: Path, names: list[str]) -> dict[str, str]:
    try:
        raw = path.read_bytes()
        written = tomllib.loads(raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise LaunchError(f"{path} cannot be read: {error}") from error
    values = {}
    for key, value in written.items():
        name = key.lower().removeprefix("openmemo_")
        if name not in names:
            raise LaunchError(f"{path} has an unknown setting, {key!r}. The settings are: {', '.join(names)}.")
        if type(value) not in (str, int):
            raise LaunchError(f"{path}: {key} must be text in quotes, or a whole number.")
        values[name] = str(value).strip()
    return values
