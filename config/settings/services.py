"""The database, push and tasks: embedded, or on PostgreSQL and Redis."""

from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from config.settings.environment import setting
from config.settings.options import (
    CHECKPOINT_SECONDS,
    DATABASE_URL,
    REDIS_URL,
    RETENTION_DAYS,
    SKILLDESK_HOME,
)

# Python's own errors would quote the piece of the password that it took for a port.
_UNREADABLE = "{}: check its port, and percent-encode its password (/ as %2F, ? as %3F, # as %23)."

DATABASES: dict[str, dict[str, Any]]
if DATABASE_URL:
    try:
        DATABASES = {"default": environ.Env.db_url_config(DATABASE_URL)}
    except ValueError:
        raise ImproperlyConfigured(_UNREADABLE.format("DATABASE_URL")) from None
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
    try:
        urlsplit(REDIS_URL).port  # noqa: B018 - it is parsed when read
    except ValueError:
        raise ImproperlyConfigured(_UNREADABLE.format("REDIS_URL")) from None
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
CELERY_RESULT_BACKEND_THREAD_SAFE = True  # There is none, and each thread would search for it.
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
