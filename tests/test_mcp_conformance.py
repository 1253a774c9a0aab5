"""The protocol's own conformance suite. `.ci/run` installs it and sets MCP_CONFORMANCE."""

import os
import re
import shlex
import subprocess
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler

import pytest

from tests.scripted_model import LocalServer
from tests.site import KEY

COMMAND = shlex.split(os.environ.get("MCP_CONFORMANCE", ""))

BOTH = ["tools-list", "resources-list", "prompts-list", "dns-rebinding-protection"]
SCENARIOS = {
    "2025-11-25": [*BOTH, "server-initialize", "ping"],
    "2026-07-28": [
        *BOTH,
        "caching",
        "http-header-validation",
        "sep-2164-resource-not-found",
        "server-sse-multiple-streams",
        "input-required-result-unsupported-methods",
        "server-stateless",
    ],
    "": ["sep-2640-skills-enumeration", "sep-2640-skills-manifest", "sep-2640-skills-directory"],
}
# These call fixture tools that only the suite's own test server has.
NEED_FIXTURES = [
    "server-rejects-undeclared-capability",
    "missing-capability-http-400",
]


class AddsTheKey(BaseHTTPRequestHandler):
    """The suite has no flag for a header."""

    def log_message(self, *args):
        pass

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        upstream = HTTPConnection(self.server.target, timeout=30)
        upstream.request(
            self.command, self.path, body, {**self.headers, "Authorization": f"Bearer {KEY}"}
        )
        response = upstream.getresponse()
        self.send_response(response.status)
        for name, value in response.getheaders():
            if name.lower() != "transfer-encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(response.read())

    do_POST = do_GET = do_DELETE = relay


@pytest.mark.skipif(not COMMAND, reason="The MCP conformance suite is not installed.")
@pytest.mark.parametrize(
    ("revision", "scenario"), [(r, s) for r, names in SCENARIOS.items() for s in names]
)
def test_conformance(bare, tmp_path, revision, scenario):
    expected = tmp_path / "expected.yaml"
    expected.write_text(
        f"server: {[f'server-stateless:sep-2575-{name}' for name in NEED_FIXTURES]}"
    )
    options = ["--scenario", scenario, "--expected-failures", expected]
    options += ["--spec-version", revision] if revision else []

    with LocalServer(AddsTheKey) as proxy:
        proxy.target = bare.url.removeprefix("http://")
        url = f"http://127.0.0.1:{proxy.server_port}/mcp"
        done = subprocess.run(
            [*COMMAND, "server", "--url", url, *options],
            capture_output=True,
            text=True,
            cwd=tmp_path,
            timeout=120,
        )

    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-1000:]
    assert re.search(r"Passed: [1-9]", done.stdout), done.stdout[-1000:]
