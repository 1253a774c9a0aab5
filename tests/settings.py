"""The product's settings, on a data folder of the suite's own and without the developer's keys."""

import atexit
import os
import shutil
import tempfile
from urllib.parse import urlsplit

PASSED_ON = ("DATABASE_URL", "REDIS_URL", "SKILLDESK_CACHE", "SKILLDESK_SERVICES")
OURS = ("SKILLDESK_", "OPENAI_", "OPENROUTER_", "DEFAULT_MODEL", "MODEL_", "EMBEDDING_", "MAX_")
OURS += (
    "GENOS_",
    "MCP_SERVER_ID",
    "MCP_TRANSPORT",
    "SEARCHAPI_",
    "SEARXNG_",
    "CORS_",
    "RETENTION_",
    "PUBLIC_URL",
    "LOG_",
)

for name in list(os.environ):
    if name.startswith(OURS) and name not in PASSED_ON:
        del os.environ[name]

home = tempfile.mkdtemp(prefix="skilldesk-tests-")
atexit.register(shutil.rmtree, home, ignore_errors=True)
os.environ.update(SKILLDESK_HOME=home, SKILLDESK_DEMO="1", SKILLDESK_ENV_FILE=os.devnull)
os.environ["SKILLDESK_APPS"] = "tests.team_app"
# Each of pytest's workers has two of Redis's databases: one for its servers, one for new sites.
WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
if url := os.environ.get("REDIS_URL"):
    os.environ["REDIS_URL"] = urlsplit(url)._replace(path=f"/{15 - 2 * WORKER}").geturl()

from config.settings import *  # noqa: E402, F403
from config.settings import DATABASE_URL, DATABASES  # noqa: E402

if not DATABASE_URL:
    # A file, so that the servers which tests start can open it too.
    DATABASES["default"]["TEST"] = {"NAME": DATABASES["default"]["NAME"]}
else:
    DATABASES["default"]["TEST"] = {"NAME": f"skilldesk_tests_{WORKER}"}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
