"""How Django is put together."""

import os
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import django_stubs_ext
from pydantic import BeforeValidator

from config.admin_theme import UNFOLD as UNFOLD
from config.settings.environment import setting
from config.settings.options import *  # noqa: F403
from config.settings.options import CORS_ALLOWED_ORIGINS, DATABASE_URL, SKILLDESK_DEMO
from config.settings.services import *  # noqa: F403

django_stubs_ext.monkeypatch()
# Before numpy loads. Our matrices are small: BLAS threads would only spin and take CPU.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

BASE_DIR = Path(__file__).resolve().parents[2]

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
    "access.limits.refuse_unfit_requests",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "config.slashes.CommonMiddleware",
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
    "OAS_VERSION": "3.1.0",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enums",
        "desk.api_docs.add_lean_routes",
    ],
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

TIME_ZONE = str(setting("TIME_ZONE", "Asia/Seoul", ZoneInfo))
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("ko", "한국어")]
LOCALE_PATHS = [BASE_DIR / "locale"]

STATIC_URL = "static/"
STATICFILES_DIRS = [BASE_DIR / "static"]
WHITENOISE_USE_FINDERS = True  # There is no collectstatic step.

_Format = Annotated[Literal["text", "json"], BeforeValidator(str.lower)]
_Level = Annotated[
    Literal["DEBUG", "INFO", "WARN", "WARNING", "ERROR", "CRITICAL"], BeforeValidator(str.upper)
]
LOG_FORMAT: str = setting("LOG_FORMAT", "json" if DATABASE_URL else "text", _Format)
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
            package: {"level": setting("LOG_LEVEL", "WARNING", _Level)}
            for package in ("config", *OUR_APPS, *setting("SKILLDESK_APPS", []))
        },
    },
}
