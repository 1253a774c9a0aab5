"""Packages, the compose file's own commands, nginx, and a site's certificate authority."""

import getpass
import grp
import json
import os
import re
import shutil
import ssl
import subprocess
import sys
import threading

import httpx2
import pytest
import trustme
from websockets.sync.client import connect

from tests.operations.conftest import free_port
from tests.scripted_model import RESET, ScriptedModel, calls, chunk, says, streams
from tests.scripted_web import Pages, ScriptedSearchApi, article, hit
from tests.site import KEY, ROOT, Process, Site, Web, eventually, sql

# What a newcomer needs of an installed package. It runs where only that package can be imported.
TRY_IT = """
import json, re, subprocess, sys, time, urllib.request
server = subprocess.Popen([sys.argv[1], "serve"], stdout=subprocess.PIPE, text=True)
http = urllib.request.build_opener(urllib.request.ProxyHandler({}))
try:
    url = next(re.search("http\\\\S+", line)[0] for line in server.stdout if "is at" in line)
    def get(path, body=None):
        headers = {"Authorization": "Bearer " + sys.argv[2], "Accept-Language": "ko"}
        request = urllib.request.Request(url + path, body and json.dumps(body).encode(), headers)
        return http.open(request).read().decode()
    assert "14" in get("/chat/stream", {"question": "내 젤리 몇 개 남았어?"})
    assert "비어" in get("/chat", {"question": ""})
    for asset in re.findall('"(/static/[^"]+)"', get("/admin/login/")) + ["/static/chat/chat.js"]:
        http.open(url + asset)
    print(json.loads(get("/ready"))["index"])
finally:
    server.kill()
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def needs(program):
    return shutil.which(program) or pytest.skip(f"{program} is not on the PATH.")


def offline(*command):
    """In a network namespace that has loopback and nothing else."""
    return [
        "unshare",
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        f'{needs("ip")} link set lo up && "$@"',
        "-",
        *command,
    ]


def newcomers_env(home, **more):
    kept = {name: os.environ[name] for name in ("PATH", "HOME")}
    return kept | {"SKILLDESK_HOME": str(home), "SKILLDESK_API_KEY": KEY, "PORT": "0", **more}


@pytest.fixture(scope="session")
def installed(tmp_path_factory, has_encoder):
    """A new environment, filled from the offline pack with no network. Gives it and the pack."""
    pack, venv = tmp_path_factory.mktemp("pack"), tmp_path_factory.mktemp("venv")
    run("make", "pack", f"PACK={pack}", cwd=ROOT)
    run(sys.executable, "-m", "venv", venv)
    install = [venv / "bin/pip", "install", "--no-index", "--find-links", pack / "wheels"]
    run(*offline(*install, "skilldesk"), cwd=venv, env=newcomers_env(venv))
    return venv / "bin", pack


def test_the_offline_pack_serves_with_its_model_and_no_network(installed, tmp_path):
    programs, pack = installed
    env = newcomers_env(tmp_path, SKILLDESK_CACHE=str(pack / "cache"))

    trial = offline(programs / "python", "-c", TRY_IT, programs / "skilldesk", KEY)

    assert run(*trial, cwd=tmp_path, env=env).strip() == "hybrid"


def test_it_installs_from_git(tmp_path):
    run(sys.executable, "-m", "venv", venv := tmp_path / "venv")
    # A repository of the files as they are now, committed or not.
    litter = shutil.ignore_patterns(".venv*", ".git", ".*_cache", ".env", "dist", "__pycache__")
    shutil.copytree(ROOT, source := tmp_path / "source", ignore=litter)
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run(*git, "init"), run(*git, "add", "."), run(*git, "commit", "--message", "As it is")
    run(venv / "bin/pip", "install", f"git+file://{source}", cwd=tmp_path)

    trial = [venv / "bin/python", "-c", TRY_IT, venv / "bin/skilldesk", KEY]

    env = newcomers_env(tmp_path, EMBEDDING_MODEL="none")
    assert run(*trial, cwd=tmp_path, env=env).strip() == "lexical"


def compose(tmp_path, **secrets):
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)  # Away from a developer's .env.
    command = [needs("docker-compose"), "config", "--format", "json"]
    env = {"PATH": os.environ["PATH"], **secrets}
    return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)


def test_the_compose_file_has_no_default_secret_and_publishes_only_the_web(tmp_path):
    assert "SECRET_KEY" in compose(tmp_path, POSTGRES_PASSWORD="p").stderr
    assert "POSTGRES_PASSWORD" in compose(tmp_path, SECRET_KEY="s").stderr

    services = json.loads(compose(tmp_path, POSTGRES_PASSWORD="p", SECRET_KEY="s").stdout)[
        "services"
    ]

    assert [name for name, service in services.items() if "ports" in service] == ["web"]
    assert [name for name, service in services.items() if "healthcheck" not in service] == [
        "migrate"
    ]


def test_the_manuals_line_adds_secrets_to_a_file_that_lacks_its_last_line_break(tmp_path):
    (tmp_path / ".env").write_text("DEFAULT_MODEL=ours")
    line = re.search(r"(?m)^printf .*", (ROOT / "docs/operating.md").read_text())[0]

    run("sh", "-c", line, cwd=tmp_path)

    done = compose(tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["services"]["web"]["environment"]["DEFAULT_MODEL"] == "ours"


def test_the_compose_files_own_commands_make_a_working_site(programs, installed, tmp_path):
    config = json.loads(compose(tmp_path, POSTGRES_PASSWORD="p", SECRET_KEY="s" * 50).stdout)
    services, (package, pack) = config["services"], installed

    with Site.new() as site:
        here = {name: site.env[name] for name in ("DATABASE_URL", "REDIS_URL")}
        here |= {
            "HOST": "127.0.0.1",
            "PORT": str(free_port()),
            "SKILLDESK_CACHE": str(pack / "cache"),
        }
        here["PATH"] = f"{package}:{os.environ['PATH']}"

        def env_of(name):  # Each has a disk of its own, as containers do.
            return newcomers_env(tmp_path / name) | services[name]["environment"] | here

        def is_healthy(name):
            kind, *test = (
                word.replace("$$", "$") for word in services[name]["healthcheck"]["test"]
            )
            command = ["sh", "-c", *test] if kind == "CMD-SHELL" else test
            return subprocess.run(command, env=env_of(name), cwd=tmp_path).returncode == 0

        run(*services["migrate"]["command"], env=env_of("migrate"), cwd=tmp_path)
        started = {}
        for name in ("web", "worker", "beat"):
            assert not is_healthy(name)
            started[name] = Web(services[name]["command"], env_of(name), tmp_path)
            site.callback(started[name].kill)
            eventually(lambda name=name: is_healthy(name), seconds=90)
        web = started["web"].connect()
        skill = {"name": "parking", "description": "Where to park.", "examples": ["car park"]}
        web.http.post("/api/skills/", json=skill), web.http.post("/api/skills/parking/publish/")

        eventually(lambda: "parking" in web.ask("car park").text, seconds=90)
        assert "Preparing the database" not in web.output


@pytest.fixture
def authority(tmp_path):
    (authority := trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    return authority


def test_behind_nginx_streams_sockets_and_logins_work_over_https(
    new_site, model, authority, tmp_path
):
    port = free_port()
    https = {"PUBLIC_URL": f"https://localhost:{port}", "SECRET_KEY": os.urandom(32).hex()}
    new_site.manage("check", "--deploy", "--fail-level", "WARNING", **https)
    web = new_site.serve(**https)
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
    ours = re.sub(
        r"/etc/ssl/\S+pem", str(tmp_path / "pem"), (ROOT / "deploy/nginx.conf").read_text()
    )
    ours = ours.replace(":5555", f":{web.port}").replace("listen 443", f"listen 127.0.0.1:{port}")
    ours = ours.replace("/var/log/nginx", str(tmp_path))
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = "".join(f"{kind}_temp_path {tmp_path}/{kind};" for kind in kinds)
    user = f"{getpass.getuser()} {grp.getgrgid(os.getgid()).gr_name}"
    (tmp_path / "nginx.conf").write_text(
        f"user {user};"
        f"daemon off; master_process off; pid {tmp_path}/pid; error_log stderr notice; events {{}}"
        f" http {{ access_log off; {folders}\n{ours} }}"
    )
    command = [needs("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf"]
    new_site.callback((nginx := Process(command, os.environ)).kill)
    nginx.wait_for("nginx/")
    eventually((tmp_path / "pid").exists)
    trust = ssl.create_default_context(cafile=tmp_path / "ca.pem")
    http = httpx2.Client(base_url=https["PUBLIC_URL"], verify=trust, trust_env=False, timeout=10)
    release = threading.Event()
    model.script(says("first", release, " second"))

    asked = {"json": {"text": "hi"}, "headers": {"Authorization": f"Bearer {KEY}"}}
    with http.stream("POST", "/agents/plain/chat/stream", **asked) as response:
        assert any("first" in line for line in response.iter_lines())
        release.set()

    http.get("/admin/login/")
    form = {"username": "admin", "password": re.search(r"admin / (\S+)", web.output)[1]}
    form["csrfmiddlewaretoken"] = http.cookies["csrftoken"]
    login = http.post("/admin/login/", data=form, headers={"Origin": https["PUBLIC_URL"]})
    assert (login.status_code, "Secure" in login.headers["set-cookie"]) == (302, True)
    assert len(login.headers["x-request-id"]) == 32
    headers = {"Cookie": f"sessionid={http.cookies['sessionid']}", "Origin": https["PUBLIC_URL"]}
    with connect(
        f"wss://localhost:{port}/ws/", ssl=trust, additional_headers=headers, proxy=None
    ) as ws:
        assert json.loads(ws.recv(10))["event"] == "connect"

    web.kill()
    assert http.get("/api/skills/search/?q=a-customers-words").status_code == 502
    eventually(lambda: f":{web.port} 502" in (tmp_path / "skilldesk.log").read_text())
    logs = [nginx.output, *(path.read_text() for path in tmp_path.glob("*.log"))]
    assert "a-customers-words" not in str(logs)


def test_a_sites_own_authority_is_trusted_once_it_is_named(new_site, authority, tmp_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    model, search, pages = map(
        new_site.enter_context, (ScriptedModel(), ScriptedSearchApi(), Pages())
    )
    for server in (model, search, pages):
        server.url = server.url.replace("http:", "https:")
        server.finish_request = lambda request, address, server=server: server.RequestHandlerClass(
            context.wrap_socket(request, server_side=True), address, server
        )
    sql(
        new_site.env["DATABASE_URL"],
        "INSERT INTO agents_intranethost (name) VALUES (%s)",
        pages.host,
    )
    search.answer("q", hit(pages.add("/", article("사내", "공지입니다."))))
    # Its end is still in the kernel when the connection breaks.
    answer = streams(0.1, chunk(content="o"), 0.01, chunk("stop", content="k"), RESET)
    model.script(calls("search", search_query=[{"q": "q"}]), calls("open", id="0:0"), answer)
    env = {"OPENAI_BASE_URL": model.url, **search.env}

    assert new_site.serve(**env).ask("hello", agent="research").error
    trusting = new_site.serve(**env, SSL_CERT_FILE=str(tmp_path / "ca.pem"))

    assert trusting.ask("hello", agent="research").text == "ok"
    assert "공지입니다" in model.tool_results()[-1]["data"]
