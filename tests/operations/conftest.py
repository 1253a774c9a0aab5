"""These tests break and restart real services: `.ci/services make test-operations`."""

import os
import socket
from pathlib import Path

import pytest

from tests.site import Site


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def programs():
    if "PG_CTL" not in os.environ:
        pytest.skip("Run these through .ci/services.")
    return Path(os.environ["SKILLDESK_SERVICES"], "bin")


@pytest.fixture
def new_site(programs, model, model_env):
    """With no skills, so that its processes start quickly."""
    quick = {"SKILLDESK_DEMO": "0", "EMBEDDING_MODEL": "none", "CHECKPOINT_SECONDS": "0.5"}
    with Site.new(**model_env, **quick) as site:
        site.manage("migrate")
        yield site
