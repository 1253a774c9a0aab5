"""A newcomer's first start, and the commands around it."""

import re
import subprocess
from http.server import BaseHTTPRequestHandler

import httpx2
import pytest

from agents.llm.endpoint import default_endpoint
from tests.scripted_model import LocalServer, calls, fails, says
from tests.site import Site, eventually


def logs_in(web, password):
    with httpx2.Client(base_url=web.url, trust_env=False, follow_redirects=True) as browser:
        browser.get("/")
        form = {"username": "admin", "password": password}
        form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
        page = browser.post("/admin/login/?next=/admin/", data=form)
        assert browser.get("/static/desk/admin.css").status_code == 200
        return "/admin/history/session/" in page.text


def test_the_first_start_prints_a_login_and_a_line_to_paste_and_later_ones_do_not(has_encoder):
    with Site.new() as site:
        first = site.serve()
        password = re.search(r"admin / (\S+)", first.output)[1]
        key = re.search(r"API key +(\S+)", first.output)[1]
        curl = re.search(r"curl .*", first.output)[0]

        pasted = subprocess.run(curl, shell=True, capture_output=True, text=True, env=site.env)

        assert "14" in pasted.stdout
        assert pasted.stdout.endswith('data: {"event":"result","data":null}\n\n')
        assert logs_in(first, password)
        assert not logs_in(first, "admin")
        taken = site.manage("serve", check=False, PORT=first.url.rpartition(":")[2])
        assert (taken.returncode, "Set HOST or PORT" in taken.stderr) == (1, True)
        first.kill()

        later = site.serve(MAX_REQUESTS_PER_MINUTE="2")

        assert "changepassword admin" in later.output
        assert password not in later.output
        assert key not in later.output
        assert "14" in later.ask("젤리 몇 개야?", key=key).text
        assert 429 in [later.ask("hello", key=key).status for _ in range(5)]


def test_without_the_embedding_model_it_still_answers_and_says_so(tmp_path):
    with Site.new(EMBEDDING_MODEL=str(tmp_path), SKILLDESK_CACHE=str(tmp_path / "cache")) as site:
        web = site.serve()

        assert "14" in web.ask("내 젤리 몇 개 남았어?").text
        eventually(lambda: web.http.get("/ready").json()["embedding"] == "unavailable")
        assert web.http.get("/ready").json()["index"] == "lexical"


def test_the_log_names_a_host_that_is_not_allowed_and_no_charts_signature(site):
    web = site.serve(LOG_LEVEL="INFO")

    assert web.http.get("/admin/", headers={"Host": "desk.test"}).status_code == 400
    assert web.http.get("/charts/1-0:signature/mistyped").status_code == 404

    eventually(lambda: "GET '/charts/'" in web.output)
    web.kill()
    assert "add 'desk.test' to ALLOWED_HOSTS" in web.output
    assert "Not Found: /charts/" in web.output and "signature" not in web.output


def test_create_key_prints_only_a_key_that_works(site, bare):
    key = site.manage("create_key", "call centre").stdout.strip()

    assert bare.ask("hello", key=key).status == 200


def test_create_key_names_the_scopes_when_given_a_wrong_one(site):
    done = site.manage("create_key", "x", "--scopes", "chat,root", check=False)

    assert (done.returncode, "history" in done.stderr, done.stdout) == (1, True, "")


def test_check_model_passes_a_model_that_replies_and_calls_tools(site, model, model_env):
    model.script(says("Hello"), calls("get_door_code", room="B"), says("It is 1234."))

    assert site.manage("check_model", **model_env).stdout.count("ok ") == 3


@pytest.mark.parametrize(
    ("replies", "advice"),
    [
        ([fails(401, {})], "OPENAI_API_KEY"),
        ([fails(400, {"error": "Use 'max_completion_tokens' instead."})], "MODEL_MAX_TOKENS_FIELD"),
        ([says("Hello"), says("I have no tools.")], "--enable-auto-tool-choice"),
        (
            [says("Hm</think>Hello"), fails(400, {"error": "reasoning_effort"})],
            "MODEL_THINKS_FIRST",
        ),
    ],
)
def test_check_model_names_what_is_missing(site, model, model_env, replies, advice):
    model.script(*replies)

    done = site.manage("check_model", check=False, **model_env)

    assert (done.returncode, advice in done.stdout) == (1, True)


class RefusingProxy(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.send_error(407)

    do_POST = do_CONNECT


@pytest.mark.parametrize(("variable", "scheme"), [("https_proxy", "http://"), ("all_proxy", "")])
def test_a_proxys_refusal_is_reported_without_its_password(site, model_env, variable, scheme):
    with LocalServer(RefusingProxy) as proxy:
        env = {"https_proxy": "", "no_proxy": "none.invalid", **model_env}
        env[variable] = f"{scheme}bob:hunter2@127.0.0.1:{proxy.server_port}"
        env["OPENAI_BASE_URL"] = model_env["OPENAI_BASE_URL"].replace("http:", "https:")

        printed = site.manage("check_model", check=False, **env).stdout

    assert "HTTP 407" in printed and "hunter2" not in printed


def test_no_proxy_can_name_a_port(site, model, model_env):
    model.script(says("Hello"), calls("get_door_code", room="B"), says("It is 1234."))
    with LocalServer(RefusingProxy) as proxy:
        env = {"http_proxy": proxy.url, "no_proxy": f"127.0.0.1:{model.server_port}"}

        assert site.manage("check_model", **model_env, **env).stdout.count("ok ") == 3


def test_check_model_with_no_model_says_what_to_set(site):
    assert "OPENROUTER_API_KEY" in site.manage("check_model", check=False).stderr


@pytest.mark.parametrize(
    ("given", "url", "key", "cap"),
    [
        ({"OPENROUTER_API_KEY": "r"}, "https://openrouter.ai/api/v1", "r", "max_tokens"),
        ({"OPENAI_API_KEY": "o"}, "https://api.openai.com/v1", "o", "max_completion_tokens"),
        (
            {"OPENAI_BASE_URL": "http://llm/v1", "OPENROUTER_API_KEY": "r"},
            "http://llm/v1",
            "",
            "max_tokens",
        ),
    ],
)
def test_each_key_goes_only_to_its_own_service(settings, given, url, key, cap):
    for name, value in given.items():
        setattr(settings, name, value)

    endpoint = default_endpoint.__wrapped__()

    assert (endpoint.base_url, endpoint.api_key, endpoint.cap_field) == (url, key, cap)
