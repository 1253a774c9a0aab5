"""What an administrator chooses: docs/settings.md lists it."""

from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import platformdirs
from django.core.exceptions import ImproperlyConfigured
from pydantic import Field

from config.settings.environment import Amount, Count, WebAddress, setting
from config.settings.secret import stored_secret

SKILLDESK_HOME = Path(setting("SKILLDESK_HOME", platformdirs.user_data_dir("skilldesk")))
SKILLDESK_HOME = SKILLDESK_HOME.expanduser().resolve()
try:
    SKILLDESK_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    SECRET_KEY = setting("SECRET_KEY", "") or stored_secret(SKILLDESK_HOME)
except OSError as error:
    raise ImproperlyConfigured(f"Set SKILLDESK_HOME to a folder to write in: {error}") from None
SKILLDESK_CACHE = Path(setting("SKILLDESK_CACHE", platformdirs.user_cache_dir("skilldesk")))
SKILLDESK_CACHE = SKILLDESK_CACHE.expanduser()
SKILLDESK_API_KEY: str = setting("SKILLDESK_API_KEY", "")
DATABASE_URL: str = setting("DATABASE_URL", "", Annotated[str, Field(pattern="^postgres(ql)?://")])
REDIS_URL: str = setting("REDIS_URL", "", Annotated[str, Field(pattern="^rediss?://")])
SKILLDESK_DEMO: bool = setting("SKILLDESK_DEMO", not DATABASE_URL)

HOST: str = setting("HOST", "127.0.0.1")
PORT: int = setting("PORT", 5555, Annotated[Count, Field(le=65535)])
LOOPBACK = ["127.0.0.1", "localhost", "[::1]"]
ALLOWED_HOSTS = setting("ALLOWED_HOSTS", LOOPBACK if HOST in [*LOOPBACK, "::1"] else ["*"])
CSRF_TRUSTED_ORIGINS = setting("CSRF_TRUSTED_ORIGINS", [], list[WebAddress])
SECRET_KEY_FALLBACKS = setting("SECRET_KEY_FALLBACKS", [])
DEBUG = setting("SKILLDESK_DEBUG", False)
PUBLIC_URL: str = setting("PUBLIC_URL", "", WebAddress)
RETENTION_DAYS: float = setting("RETENTION_DAYS", 0.0, Amount)
GENOS_GATEWAY_CLIENT: str = setting("GENOS_GATEWAY_CLIENT", "")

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
HNSW_MIN_TEXTS: int = setting("HNSW_MIN_TEXTS", 5000, Count)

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
MAX_UPLOADS_A_TURN: int = setting("MAX_UPLOADS_A_TURN", 10, Count)
EXTRACTION_SECONDS: float = setting("EXTRACTION_SECONDS", 30.0)
EXTRACTION_MEMORY_BYTES: int = setting("EXTRACTION_MEMORY_BYTES", 1024 * MB)
MAX_PAGE_BYTES: int = setting("MAX_PAGE_BYTES", 10 * MB)
MAX_REDIRECTS: int = setting("MAX_REDIRECTS", 5, Count)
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
SHUTDOWN_GRACE_SECONDS: float = setting("SHUTDOWN_GRACE_SECONDS", 20.0, Amount)
DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_REQUEST_BYTES
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000  # An MCP server's page has three for each of its tools.
