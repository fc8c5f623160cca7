import gc
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from django.conf import global_settings

from studio.data_folder import stored_key

# Imports make many lasting objects, and looking among them for garbage takes a tenth of start-up.
gc.set_threshold(50_000)
django_stubs_ext.monkeypatch()
env = environ.Env()


def number(variable: str, kind: type[float], default: float | None) -> Any:
    try:
        return kind(text) if (text := os.environ.get(variable, "").strip()) else default
    except ValueError:
        raise SystemExit(f"{variable} must be a {'whole ' * (kind is int)}number, not “{text}”.") from None


PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
INSTALLED = (PACKAGE_DIR / "templates").is_dir()
BASE_DIR = PACKAGE_DIR if INSTALLED else PACKAGE_DIR.parent

DATA_DIR = Path(env.str("STUDIO_DATA_DIR", "") or (Path.cwd() if INSTALLED else BASE_DIR) / "data").resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)

DEBUG = False
# Secrets are read directly: `env` takes a value that starts with $ for the name of another variable.
SECRET_KEY = os.environ.get("STUDIO_SECRET_KEY") or stored_key(DATA_DIR / "secret_key")
# The first key encrypts; all of them decrypt.
ENCRYPTION_KEYS = env.list("STUDIO_ENCRYPTION_KEYS", str.strip, default=[])
ENCRYPTION_KEY_FILE = DATA_DIR / "encryption_keys"
if not ENCRYPTION_KEYS:
    stored_key(ENCRYPTION_KEY_FILE)
ALLOWED_HOSTS = env.list("STUDIO_ALLOWED_HOSTS", str.strip, default=["localhost", "127.0.0.1", "[::1]"])

# The address at which people reach the studio, such as https://studio.example.com.
PUBLIC_URL = env.str("STUDIO_PUBLIC_URL", "").rstrip("/")
if PUBLIC_URL:
    if not re.fullmatch(r"https?://[^/?#@\s]+", PUBLIC_URL):
        raise SystemExit("STUDIO_PUBLIC_URL is a scheme and a host with no path, such as https://studio.example.com.")
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
BEHIND_TLS = PUBLIC_URL.startswith("https:")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = BEHIND_TLS
SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc or None
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if BEHIND_TLS else 0
# HSTS for subdomains, and preloading, bind hosts other than this one: they are for the domain's owner to choose.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
TRUSTED_PROXY = env.str("STUDIO_TRUSTED_PROXY", "")
TRUSTED_PROXY_COUNT = number("STUDIO_TRUSTED_PROXY_COUNT", int, 1)
METRICS_TOKEN = os.environ.get("STUDIO_METRICS_TOKEN", "")

EMAIL_CONFIGURED = bool(env.str("STUDIO_EMAIL_URL", ""))
vars().update(env.email_url_config(env.str("STUDIO_EMAIL_URL", "") or "dummymail://"))
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.str("STUDIO_EMAIL_FROM", "Process Studio <studio@localhost>")

LEASE_SECONDS = number("STUDIO_LEASE_SECONDS", float, 30)
WORKER_THREADS = number("STUDIO_WORKER_THREADS", int, 128)
DRAIN_SECONDS = number("STUDIO_DRAIN_SECONDS", float, 120)
WEB_THREADS = number("STUDIO_WEB_THREADS", int, 12)
HEAVY_PROCESSES = number("STUDIO_HEAVY_PROCESSES", int, 2)
HEAVY_MEMORY_MB = number("STUDIO_HEAVY_MEMORY_MB", int, 6144)
HEAVY_FIRST_IMPORT = "documents.readers.files"
HEAVY_SECONDS = number("STUDIO_HEAVY_SECONDS", int, 600)
ALLOWED_PRIVATE_HOSTS = env.list("STUDIO_ALLOWED_PRIVATE_HOSTS", str.strip, default=[])
AMBIENT_CREDENTIALS = env.bool("STUDIO_AMBIENT_CREDENTIALS", False)
CONTEXT_OUTPUT_RESERVE = number("STUDIO_CONTEXT_OUTPUT_RESERVE", int, None)
CONTEXT_THRESHOLD = number("STUDIO_CONTEXT_THRESHOLD", float, None)

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "studio",
    "studio.core.orgs",
    "studio.core.cases",
    "documents",
    "tables",
    "studio.accounts",
    "runs",
    "studio.ops",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django_cotton",
    "django_htmx",
    "ninja",
]

MIDDLEWARE = [
    "studio.ops.middleware.probes",
    "studio.ops.middleware.request_log",
    "studio.ops.middleware.Refusals",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "studio.core.pages.middleware.security_headers",
    "studio.core.pages.middleware.htmx_sign_in",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]

ROOT_URLCONF = "studio.urls"
APPEND_SLASH = False

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "studio.core.orgs.access.sidebar_context",
            ],
            "builtins": ["studio.core.pages.formats", "studio.core.pages.tags"],
        },
    }
]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"

DATABASES = {"default": env.db_url_config(env.str("DATABASE_URL", "") or "sqlite://")}
if "sqlite" in DATABASES["default"]["ENGINE"]:
    if DATABASES["default"]["NAME"] == ":memory:":
        DATABASES["default"]["NAME"] = str(DATA_DIR / "studio.sqlite3")
    DATABASES["default"]["CONN_MAX_AGE"] = None
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        # FULL, because an effect that a power cut forgot would be made twice.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
else:
    DATABASES["default"]["CONN_HEALTH_CHECKS"] = True
    pool = {"min_size": 1, "max_size": number("STUDIO_DATABASE_CONNECTIONS", int, 20)}
    DATABASES["default"].setdefault("OPTIONS", {})["pool"] = pool
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", "") or "memory://localhost/"
QUEUE = env.str("STUDIO_QUEUE", "studio")

MEDIA_ROOT = DATA_DIR / "files"
STORAGES = global_settings.STORAGES | {"default": {"BACKEND": "studio.core.disk.Disk"}}
S3_BUCKET = env.str("STUDIO_S3_BUCKET", "")
if S3_BUCKET:
    bucket = {
        "bucket_name": S3_BUCKET,
        "endpoint_url": env.str("STUDIO_S3_ENDPOINT_URL", "") or None,
        "region_name": env.str("AWS_REGION", "") or None,
        "location": env.str("STUDIO_S3_PREFIX", "").strip("/"),
    }
    STORAGES["default"] = {"BACKEND": "studio.ops.s3.Bucket", "OPTIONS": bucket}
CACHE_MB = number("STUDIO_CACHE_MB", int, 10_240)
DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 2**20
# The form that defines a table has ten fields for each column.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 6000
STATIC_URL = "/static/"
STATICFILES_DIRS = [BASE_DIR / "static"]
WHITENOISE_USE_FINDERS = True

AUTH_USER_MODEL = "orgs.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
LOGIN_URL = "account_login"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*", "password2*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_ADAPTER = "studio.accounts.adapters.AccountAdapter"
ACCOUNT_DEFAULT_HTTP_PROTOCOL = urlsplit(PUBLIC_URL).scheme or "http"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_SUBJECT_PREFIX = "Process Studio: "
ACCOUNT_LOGOUT_REDIRECT_URL = LOGIN_URL
ACCOUNT_REAUTHENTICATION_METHODS = ["password", "mfa"]
ACCOUNT_SESSION_REMEMBER = True
# A whole office may share one address, so the tight limit is the one on each account.
ACCOUNT_RATE_LIMITS = {"login": "300/m/ip", "login_failed": "30/m/ip,5/5m/key"}
LOGIN_REDIRECT_URL = "home"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
MFA_ADAPTER = "studio.accounts.adapters.TwoFactorAdapter"
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_TOTP_ISSUER = "Process Studio"
MFA_TOTP_TOLERANCE = 1
SOCIALACCOUNT_ADAPTER = "studio.accounts.adapters.SingleSignOnAdapter"
SOCIALACCOUNT_EMAIL_AUTHENTICATION = SOCIALACCOUNT_EMAIL_AUTHENTICATION_AUTO_CONNECT = True
if issuer := env.str("STUDIO_OIDC_ISSUER", ""):
    if not (os.environ.get("STUDIO_OIDC_CLIENT_ID") and os.environ.get("STUDIO_OIDC_CLIENT_SECRET")):
        raise SystemExit("STUDIO_OIDC_ISSUER needs STUDIO_OIDC_CLIENT_ID and STUDIO_OIDC_CLIENT_SECRET beside it.")
    provider = {
        "provider_id": "sso",
        "name": env.str("STUDIO_OIDC_NAME", "") or "single sign-on",
        "client_id": env.str("STUDIO_OIDC_CLIENT_ID"),
        "secret": os.environ["STUDIO_OIDC_CLIENT_SECRET"],
        "settings": {
            "server_url": issuer.rstrip("/"),
            "oauth_pkce_enabled": True,
            "verified_email": env.list("STUDIO_OIDC_VERIFIED_DOMAINS", str.strip, default=[]),
        },
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [provider]}}
API_REQUESTS_PER_MINUTE = number("STUDIO_API_REQUESTS_PER_MINUTE", int, 60_000)
# Sign-in attempts and used one-time codes are counted here, so every process must see the same cache.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "accounts_cache",
        "OPTIONS": {"MAX_ENTRIES": 50_000},
    }
}

USE_TZ = True
USE_I18N = False
TIME_ZONE = env.str("STUDIO_TIME_ZONE", "UTC")

JSON_LOGS = env.str("STUDIO_LOG_FORMAT", "") == "json"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"lines": {"()": "studio.core.logs.Formatter", "as_json": JSON_LOGS}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "lines"}},
    # Below warnings, libraries write out headers, signatures and prompts. The level that can be set is only ours.
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        **{
            name: {"level": env.str("STUDIO_LOG_LEVEL", "").upper() or "WARNING"}
            for name in ("studio", "runs", "tables", "documents")
        },
        "django": {"level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
        # These quote what other systems answer, which may echo a secret. The MCP SDK names one logger "client".
        **{name: {"level": "CRITICAL"} for name in ("httpcore", "httpx2", "mcp", "client")},
    },
}
