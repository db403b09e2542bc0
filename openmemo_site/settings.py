import os
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import dj_database_url

from openmemo.version import __version__
from openmemo_site.config import cache_folder, load_config
from openmemo_site.errors import LaunchError
from openmemo_site.home import Home
from openmemo_site.logs import TO_STDERR

HOME = Home.open()
CONFIG = load_config()
PACKAGE = Path(__file__).resolve().parent
# A checkout keeps templates and static files at its top; a wheel carries them inside this package.
ASSETS = PACKAGE.parent if (PACKAGE.parent / "manage.py").exists() else PACKAGE

SECRET_KEY = CONFIG.secret_key or HOME.secret("secret-key")
ENCRYPTION_KEYS_FILE = HOME.path / Path(CONFIG.encryption_keys_file or "secrets/encryption-keys").expanduser()
DEBUG = False
PUBLIC_URL = CONFIG.public_url.rstrip("/").lower()
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS += filter(None, [CONFIG.public_host, os.environ.get("OPENMEMO_BOUND_HOST")])
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
CSRF_FAILURE_VIEW = "openmemo_site.views.csrf_failure"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https:")
if SESSION_COOKIE_SECURE:
    SECURE_PROXY_SSL_HEADER, SECURE_HSTS_SECONDS = ("HTTP_X_FORWARDED_PROTO", "https"), 365 * 24 * 3600
    # The proxy redirects to HTTPS, since this machine's own clients use HTTP. Other host names are not ours to bind.
    SILENCED_SYSTEM_CHECKS = ["security.W008", "security.W005", "security.W021"]
SESSION_COOKIE_NAME = "openmemo_session"
CSRF_COOKIE_NAME = "openmemo_csrf"

VERSION = __version__
RATE_LIMIT = CONFIG.rate
DATA_UPLOAD_MAX_MEMORY_SIZE = 10 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 16_000  # An import's preview has several for each entry.

MODEL_CACHE = cache_folder() / "models"
MODELS, MULTILINGUAL = CONFIG.models, CONFIG.is_multilingual
# For a model that runs elsewhere: the base URL of its API, and the key.
ENDPOINTS = {
    "embedder": (CONFIG.embedding_url, CONFIG.embedding_api_key),
    "opinion": (CONFIG.opinion_url, CONFIG.opinion_api_key),
    "observer": (CONFIG.observer_url, CONFIG.observer_api_key),
}

INSTALLED_APPS = [
    "openmemo_site.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "django_q",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "governance",
    "memory",
    "beliefs",
    "codeindex",
    "openmemo_site",
]

MIDDLEWARE = [
    "openmemo_site.monitoring.observe",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "openmemo_site.middleware.content_security_policy",
    "openmemo_site.middleware.check_request",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]

ROOT_URLCONF = "openmemo_site.urls"
WSGI_APPLICATION = "openmemo_site.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["governance.templatetags.dashboard"],
        },
    }
]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True


def database() -> dict[str, Any]:
    if not CONFIG.database_url:
        return {
            "ENGINE": "django.db.backends.postgresql",
            "HOST": str(HOME.sockets),
            "PORT": 5432,
            "NAME": "openmemo",
            "USER": "openmemo",
            "PASSWORD": HOME.secret("database-password"),
        }
    try:
        parsed = dict(dj_database_url.parse(CONFIG.database_url))
    except ValueError:
        parsed = {}
    if parsed.get("ENGINE") != "django.db.backends.postgresql" or not parsed.get("NAME"):
        raise LaunchError(
            "DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:5432/NAME, with special characters "
            "percent-encoded. Unset it to use the managed database."
        )
    return parsed


DATABASES: dict[str, dict[str, Any]] = {"default": database() | {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}}
# Without these, each open connection would wait a quarter of an hour or more for a host that has vanished.
PATIENCE = {"connect_timeout": 10, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 15_000}
DATABASES["default"]["OPTIONS"] = PATIENCE | DATABASES["default"].get("OPTIONS", {})
DATABASES["default"]["OPTIONS"]["prepare_threshold"] = 5  # Lets governance.sql prepare. The ORM never does.
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "governance.Person"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "login"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
MAIL = urlsplit(CONFIG.email_url)
EMAIL_HOST, EMAIL_PORT = MAIL.hostname or "", MAIL.port or {"smtps": 465, "smtp+tls": 587}.get(MAIL.scheme, 25)
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = unquote(MAIL.username or ""), unquote(MAIL.password or "")
EMAIL_USE_SSL, EMAIL_USE_TLS, EMAIL_TIMEOUT = MAIL.scheme == "smtps", MAIL.scheme == "smtp+tls", 10
DEFAULT_FROM_EMAIL = CONFIG.email_from
PASSWORD_RESET_TIMEOUT = 3 * 24 * 3600

TIME_ZONE = "UTC"
USE_I18N = False

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["governance.api.authentication.KeyAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["governance.api.authentication.HasKey"],
    "DEFAULT_THROTTLE_CLASSES": ["governance.api.throttling.KeyThrottle"],
    "DEFAULT_PARSER_CLASSES": ["governance.api.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "governance.api.parsers.AlwaysJSON",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "governance.api.errors.handle",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "OpenMemo",
    "DESCRIPTION": "Governed memory for AI agents. Send a key as `Authorization: Bearer KEY`.",
    "VERSION": __version__,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_AUTHENTICATION": [],
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_PATCH": False,
    "POSTPROCESSING_HOOKS": [],  # Choices stay beside their fields.
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/icon.svg",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}

Q_CLUSTER = {
    "name": "openmemo",
    "label": "Worker",
    "orm": "default",
    "workers": 1,
    "poll": 0.5,
    # The retry clock starts when a task is fetched, so fetch few and keep it well above the timeout.
    "timeout": 120,
    "retry": 400,
    "queue_limit": 1,
    "max_attempts": 3,
    "catch_up": False,
    "recycle": 10_000,
    "log_level": "WARNING",
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    **TO_STDERR,
    "loggers": {"django.request": {"level": "ERROR"}, "openmemo.requests": {"level": CONFIG.log_level.upper()}},
}
