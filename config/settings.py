"""Every setting that docs/settings.md lists, read from the environment or `.env`."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured

from config.admin_theme import UNFOLD as UNFOLD
from config.secret import stored_secret

django_stubs_ext.monkeypatch()
# Before numpy loads. Our matrices are small: BLAS threads would only spin and take CPU.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

BASE_DIR = Path(__file__).resolve().parent.parent

env = environ.Env()
env.read_env(env.str("SKILLDESK_ENV_FILE", ".env"), encoding="utf-8-sig")


def setting(name: str, default: Any) -> Any:
    """A variable in its default's type. One that is set but blank counts as unset."""
    value = env.ENVIRON.get(name, "").strip()
    if value and isinstance(default, list):
        return [item.strip() for item in value.split(",") if item.strip()]
    return env.parse_value(value, type(default)) if value else default


SKILLDESK_HOME = Path(setting("SKILLDESK_HOME", platformdirs.user_data_dir("skilldesk")))
SKILLDESK_HOME = SKILLDESK_HOME.expanduser().resolve()
SKILLDESK_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
SKILLDESK_CACHE = Path(setting("SKILLDESK_CACHE", platformdirs.user_cache_dir("skilldesk")))
SKILLDESK_API_KEY: str = setting("SKILLDESK_API_KEY", "")
DATABASE_URL: str = setting("DATABASE_URL", "")
REDIS_URL: str = setting("REDIS_URL", "")
SKILLDESK_DEMO: bool = setting("SKILLDESK_DEMO", not DATABASE_URL)

HOST: str = setting("HOST", "127.0.0.1")
PORT: int = setting("PORT", 5555)
LOOPBACK = ["127.0.0.1", "localhost", "[::1]"]
ALLOWED_HOSTS = setting("ALLOWED_HOSTS", LOOPBACK if HOST in [*LOOPBACK, "::1"] else ["*"])
CSRF_TRUSTED_ORIGINS = setting("CSRF_TRUSTED_ORIGINS", [])
SECRET_KEY = setting("SECRET_KEY", "") or stored_secret(SKILLDESK_HOME)
SECRET_KEY_FALLBACKS = setting("SECRET_KEY_FALLBACKS", [])
DEBUG = setting("SKILLDESK_DEBUG", False)
PUBLIC_URL: str = setting("PUBLIC_URL", "").rstrip("/")
RETENTION_DAYS: float = setting("RETENTION_DAYS", 0.0)
GENOS_GATEWAY_CLIENT: str = setting("GENOS_GATEWAY_CLIENT", "")
if RETENTION_DAYS < 0:
    raise ImproperlyConfigured("RETENTION_DAYS cannot be negative. 0 keeps everything.")

if PUBLIC_URL.startswith("https://"):  # A proxy ends TLS, and says so.
    CSRF_TRUSTED_ORIGINS = [*CSRF_TRUSTED_ORIGINS, f"https://{urlsplit(PUBLIC_URL).netloc}"]
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # HSTS for subdomains, and preloading, would bind hosts that are not ours.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
if PUBLIC_URL:
    ALLOWED_HOSTS = [*ALLOWED_HOSTS, urlsplit(PUBLIC_URL).hostname]

CORS_ALLOWED_ORIGINS = [each.rstrip("/") for each in setting("CORS_ALLOWED_ORIGINS", [])]
CORS_ALLOW_HEADERS = ["*", "authorization"]  # The wildcard leaves that one out.
CORS_EXPOSE_HEADERS = ["X-Session-Id", "X-Turn-Id", "X-Request-Id"]
CORS_URLS_REGEX = r"^/(?!admin/)"

# The default chat model

OPENAI_BASE_URL: str = setting("OPENAI_BASE_URL", "")
OPENAI_API_KEY: str = setting("OPENAI_API_KEY", "")
OPENROUTER_API_KEY: str = setting("OPENROUTER_API_KEY", "")
DEFAULT_MODEL: str = setting("DEFAULT_MODEL", "")
MODEL_CONTEXT_LENGTH: int = setting("MODEL_CONTEXT_LENGTH", 128_000)
MODEL_MAX_TOKENS: int = setting("MODEL_MAX_TOKENS", 4096)
MODEL_MAX_TOKENS_FIELD: str = setting("MODEL_MAX_TOKENS_FIELD", "")
MODEL_EXTRA_BODY: str = setting("MODEL_EXTRA_BODY", "{}")
MODEL_THINKS_FIRST: bool = setting("MODEL_THINKS_FIRST", False)

# Routing

EMBEDDING_MODEL: str = setting(
    "EMBEDDING_MODEL", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
)
EMBEDDING_BASE_URL: str = setting("EMBEDDING_BASE_URL", "")
EMBEDDING_API_KEY: str = setting("EMBEDDING_API_KEY", "")
HNSW_MIN_TEXTS: int = setting("HNSW_MIN_TEXTS", 5000)

# Research

SEARCHAPI_KEY: str = setting("SEARCHAPI_KEY", "")
SEARCHAPI_URL: str = setting("SEARCHAPI_URL", "https://www.searchapi.io/api/v1/search")
SEARXNG_URL: str = setting("SEARXNG_URL", "")

# MCP

MCP_TRANSPORT: str = setting("MCP_TRANSPORT", "http")
MCP_SERVER_ID: str = setting("MCP_SERVER_ID", "")
GENOS_URL: str = setting("GENOS_URL", "")
GENOS_ID: str = setting("GENOS_ID", "")
GENOS_PW: str = setting("GENOS_PW", "")

# Limits

MB = 1024 * 1024
MAX_QUESTION_CHARS: int = setting("MAX_QUESTION_CHARS", 32_000)
MAX_REQUEST_BYTES: int = setting("MAX_REQUEST_BYTES", 32 * MB)
MAX_UPLOAD_BYTES: int = setting("MAX_UPLOAD_BYTES", 10 * MB)
MAX_UPLOAD_UNPACKED_BYTES: int = setting("MAX_UPLOAD_UNPACKED_BYTES", 100 * MB)
MAX_UPLOADS_A_TURN: int = setting("MAX_UPLOADS_A_TURN", 10)
EXTRACTION_SECONDS: float = setting("EXTRACTION_SECONDS", 30.0)
EXTRACTION_MEMORY_BYTES: int = setting("EXTRACTION_MEMORY_BYTES", 1024 * MB)
MAX_PAGE_BYTES: int = setting("MAX_PAGE_BYTES", 10 * MB)
MAX_REDIRECTS: int = setting("MAX_REDIRECTS", 5)
FETCH_SECONDS: float = setting("FETCH_SECONDS", 15.0)
MAX_REPLY_CHARS: int = setting("MAX_REPLY_CHARS", 1_000_000)
MAX_SKILL_BYTES: int = setting("MAX_SKILL_BYTES", MB)
MAX_ARCHIVE_BYTES: int = setting("MAX_ARCHIVE_BYTES", 200 * MB)
MAX_ARCHIVE_FILES: int = setting("MAX_ARCHIVE_FILES", 20_000)
MAX_RUNNING_TURNS: int = setting("MAX_RUNNING_TURNS", 1000)
MAX_REQUESTS_PER_MINUTE: int = setting("MAX_REQUESTS_PER_MINUTE", 60_000)
TOOL_TIMEOUT_SECONDS: float = setting("TOOL_TIMEOUT_SECONDS", 30.0)
HOOK_TIMEOUT_SECONDS: float = setting("HOOK_TIMEOUT_SECONDS", 0.2)
HOOK_MEMORY_BYTES: int = setting("HOOK_MEMORY_BYTES", 32 * MB)
CONFIRMATION_SECONDS: float = setting("CONFIRMATION_SECONDS", 600.0)
MODEL_SILENCE_SECONDS: float = setting("MODEL_SILENCE_SECONDS", 60.0)
MODEL_TIMEOUT_SECONDS: float = setting("MODEL_TIMEOUT_SECONDS", 600.0)
KEEP_ALIVE_SECONDS: float = setting("KEEP_ALIVE_SECONDS", 10.0)
CHECKPOINT_SECONDS: float = setting("CHECKPOINT_SECONDS", 5.0)
SHUTDOWN_GRACE_SECONDS: float = setting("SHUTDOWN_GRACE_SECONDS", 20.0)
DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_REQUEST_BYTES
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000  # An MCP server's page has three for each of its tools.

# Embedded or production

DATABASES: dict[str, dict[str, Any]]
if DATABASE_URL:
    DATABASES = {"default": env.db_url_config(DATABASE_URL)}
    DATABASES["default"]["CONN_HEALTH_CHECKS"] = True
    DATABASES["default"].setdefault("OPTIONS", {})["pool"] = {
        "min_size": 1,
        "max_size": setting("DATABASE_POOL_SIZE", 10),
        "timeout": 10,
    }
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": SKILLDESK_HOME / "skilldesk.sqlite3",
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                # A deferred transaction fails, rather than waits, when it turns into a write.
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                "init_command": (
                    "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON"
                ),
            },
        }
    }

# One process needs no layer: its sockets read its turns directly.
CHANNEL_LAYERS = {}
if REDIS_URL:
    CHANNEL_LAYERS["default"] = {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {
            "hosts": [REDIS_URL],
            # Redis's channels are common to all its databases, and so to all who share it.
            "prefix": f"skilldesk{urlsplit(REDIS_URL).path}/{DATABASES['default']['NAME']}/",
        },
    }

CELERY_BROKER_URL = REDIS_URL or "memory://"
CELERY_BROKER_TRANSPORT_OPTIONS = {
    "max_retries": 0,
    "socket_connect_timeout": 2,
    "socket_timeout": 3,
}
CELERY_TASK_PUBLISH_RETRY = False  # The schedule below catches up on whatever is lost.
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_POOL = "threads"  # One copy of the embedding model, not one per process.
CELERY_WORKER_CONCURRENCY = 4
CELERY_WORKER_HIJACK_ROOT_LOGGER = False  # Ours keeps customers' words out.
CELERY_BEAT_SCHEDULE_FILENAME = str(SKILLDESK_HOME / "beat-schedule")
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": seconds, "options": {"expires": seconds}}
    for task, seconds in {
        "skills.tasks.reindex": 15,
        "skills.tasks.adopt_embedding_model": 15,
        "mcpbridge.tasks.refresh_servers": 60,
        "mcpbridge.tasks.forget_old_confirmations": 3600,
        "history.tasks.enforce_retention": min(3600, RETENTION_DAYS * 8640 or 3600),
        "history.tasks.close_abandoned_turns": 2 * CHECKPOINT_SECONDS,
        "desk.tasks.file_turns": 5,
        "desk.tasks.forget_failed_logins": 3600,
    }.items()
}

# Django

OUR_APPS = ["desk", "agents", "mcpbridge", "skills", "history", "access"]
INSTALLED_APPS = [
    *OUR_APPS,
    *(["demo"] if SKILLDESK_DEMO else []),
    *setting("SKILLDESK_APPS", []),
    "unfold",
    "unfold.contrib.filters",
    "unfold.contrib.forms",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    *(["corsheaders.middleware.CorsMiddleware"] if CORS_ALLOWED_ORIGINS else []),
    "access.limits.refuse_large_requests",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "desk.logins.remember_browser",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

ROOT_URLCONF = "config.urls"
ASGI_APPLICATION = "config.asgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
LOGIN_URL = "admin:login"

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
            ]
        },
    }
]

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "access.api.KeyAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["access.api.KeyOrStaff"],
    "DEFAULT_PARSER_CLASSES": ["access.api.StrictJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "access.api.handle_exception",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "skilldesk",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["access.api.KeyOrStaff"],
    # Served from here, since many sites have no internet.
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]

TIME_ZONE = setting("TIME_ZONE", "Asia/Seoul")
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("ko", "한국어")]
LOCALE_PATHS = [BASE_DIR / "locale"]

STATIC_URL = "static/"
STATICFILES_DIRS = [BASE_DIR / "static"]
WHITENOISE_USE_FINDERS = True  # There is no collectstatic step.

LOG_FORMAT: str = setting("LOG_FORMAT", "json" if DATABASE_URL else "text").lower()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"ours": {"class": "access.logs.Formatter"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "ours"}},
    # Below this, libraries log whole requests, with their text and keys.
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        **{
            package: {"level": setting("LOG_LEVEL", "WARNING").upper()}
            for package in ("config", *OUR_APPS, *setting("SKILLDESK_APPS", []))
        },
    },
}
