"""Tests come in two kinds. With `db`, a test works in this process and is rolled back. With
`web` or `bare`, it calls real servers that share this process's database, with the demo in it."""

import io
import os
import uuid

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.test.utils import setup_databases, teardown_databases
from filelock import FileLock
from hypothesis import settings as hypothesis_settings

from agents.models import Agent
from config.settings import EMBEDDING_MODEL
from skills import registry
from skills.embedding import provider
from skills.models import Catalogue, SavedQuestion, Skill
from skills.routing import router
from tests.scripted_model import ScriptedModel
from tests.scripted_web import ScriptedSearchApi
from tests.site import ROOT, Site, with_path

pytest_plugins = ["tests.browser", "tests.no_history", "tests.sockets"]

MODEL_KEY = "sk-secret-of-the-model-service"

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter and reporter.stats.get("skipped") and os.environ.get("CI"):
        print("\nIn CI, a skipped test is a failure.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def django_db_setup(django_test_environment, django_db_blocker):
    """pytest-django's own makes no database unless some selected test asks for `db`."""
    with django_db_blocker.unblock():
        databases = setup_databases(verbosity=0, interactive=False, serialized_aliases=[])
    yield
    with django_db_blocker.unblock():
        teardown_databases(databases, verbosity=0)


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    return folder if folder.is_dir() else pytest.skip("The shared folder is not beside this one.")


@pytest.fixture(scope="session")
def has_encoder():
    return provider.download(provider.configured_model())


@pytest.fixture
def encoder(has_encoder):
    if not has_encoder:
        pytest.skip("The embedding model cannot be downloaded.")


@pytest.fixture(scope="session")
def model_server():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def model(model_server):
    model_server.reset()
    yield model_server
    assert model_server.objections == []


@pytest.fixture(scope="session")
def search_server():
    with ScriptedSearchApi() as server:
        yield server


@pytest.fixture
def search(search_server):
    search_server.reset()
    yield search_server
    assert search_server.objections == []


@pytest.fixture(scope="session")
def site(django_db_setup, has_encoder):
    env = {}
    if settings.DATABASE_URL:
        env["DATABASE_URL"] = with_path(settings.DATABASE_URL, connection.settings_dict["NAME"])
    with Site(**env) as site:
        site.start_workers()
        yield site


@pytest.fixture(scope="session")
def model_env(model_server):
    return {
        "OPENAI_BASE_URL": model_server.url,
        "OPENAI_API_KEY": MODEL_KEY,
        "DEFAULT_MODEL": "scripted",
    }


@pytest.fixture(scope="session")
def web_process(site, model_env, search_server):
    short = {"KEEP_ALIVE_SECONDS": "0.3", "TOOL_TIMEOUT_SECONDS": "2"}
    short["CORS_ALLOWED_ORIGINS"] = "http://localhost:3000"
    return site.serve(
        **model_env,
        **search_server.env,
        **short,
        MAX_REPLY_CHARS="800000",
        MAX_REQUEST_BYTES="1000000",
    )


@pytest.fixture(scope="session")
def bare_process(site):
    return site.serve()


@pytest.fixture
def committed(site, django_db_blocker):
    """The servers' database. Skills that a test adds are retired after it."""
    with django_db_blocker.unblock():
        yield
        SavedQuestion.objects.all().delete()
        registry.retire(list(Skill.objects.filter(origin="").values_list("pk", flat=True)))


@pytest.fixture
def web(web_process, committed, model):
    """A server whose default model is the scripted one."""
    return web_process


@pytest.fixture
def bare(bare_process, committed):
    """A server with no model."""
    return bare_process


@pytest.fixture
def indexing_alone(settings, tmp_path_factory):
    """Keeps the servers from indexing, and gives the test locks of its own. Otherwise a worker
    could wait for the test's uncommitted rows while the test waits for the worker's lock."""
    home = settings.SKILLDESK_HOME
    with FileLock(home / "embedding.lock", timeout=60), FileLock(home / "reindex.lock", timeout=60):
        settings.SKILLDESK_HOME = tmp_path_factory.mktemp("home")
        yield


@pytest.fixture
def empty(indexing_alone, db, settings):
    """A catalogue with no skills, routed by words alone."""
    settings.EMBEDDING_MODEL = "none"
    Skill.objects.all().delete()
    Catalogue.objects.all().delete()
    router.forget()
    yield
    router.forget()


@pytest.fixture
def hybrid(empty, encoder, settings):
    settings.EMBEDDING_MODEL = EMBEDDING_MODEL


@pytest.fixture
def command():
    """Runs a management command in this process, and returns what it printed."""

    def run(*arguments):
        call_command(*map(str, arguments), stdout=(printed := io.StringIO()))
        return printed.getvalue()

    return run


@pytest.fixture
def chat_id():
    return str(uuid.uuid4())


@pytest.fixture
def make_agent(committed):
    def make(**fields):
        fields = {"prompt": "Be brief.", "uses_skills": False, **fields}
        return Agent.objects.create(name=f"agent-{uuid.uuid4().hex[:8]}", **fields).name

    return make


@pytest.fixture
def staff():
    """A browser logged in as an administrator. List it after `db`, `web` or `bare`."""
    client = Client()
    client.force_login(User.objects.create_superuser(f"staff-{uuid.uuid4().hex[:8]}"))
    return client
