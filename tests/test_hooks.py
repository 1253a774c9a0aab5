"""A skill's own hook script, in the sandbox, and the standard one as it is exported."""

import runpy
import subprocess
import sys

import pytest
from django.urls import reverse

from agents.models import Agent, ChatModel
from history.models import Step
from skills.hooks import sandbox
from skills.models import HookFailure, Skill
from tests.mcp_calls import tool_caller, vouch
from tests.scripted_model import calls, says
from tests.site import ROOT, eventually
from tests.skill_files import published, skill_md, write_zip


@pytest.fixture
def name(chat_id):
    return f"hooked-{chat_id[:8]}"


@pytest.fixture
def with_hook(web, name, tmp_path):
    def install(source, **others):
        head = "metadata:\n  required_tools: [echo, append_line]\n"
        files = {
            "SKILL.md": skill_md(name, "도서관 좌석 예약", head),
            "scripts/hook.py": source,
            **others,
        }
        upload = {"file": ("a.zip", write_zip(tmp_path / "a.zip", files).read_bytes())}
        assert web.http.post("/api/skills/import/", files=upload).status_code == 200
        eventually(lambda: name in web.http.get("/api/skills/search/?q=도서관 좌석 예약").text)

    return install


ALL_STAGES = """
import re

def on_skill_load(context=None):
    return {"directives": [f"Call them {context['user']}."]}

def before_tool(tool_name, args=None, context=None):
    if "forbidden" in args.get("text", ""):
        return {"allowed": False, "reason": "not that word"}
    return {"allowed": True, "args": {**args, "text": re.sub(r"[0-9]", "#", args["text"])}}

def after_tool(tool_name, result=None, context=None):
    return {"ok": True, "retry": True, "directive": "Say it slowly."}

def finalize(results=None, context=None):
    return {"phrase_templates": ["success: Done."]}

if __name__ == "__main__":
    raise SystemExit("only when run as a program")
"""


def test_a_script_runs_at_all_four_stages_of_a_turn(web, model, with_hook):
    with_hook(ALL_STAGES)
    model.script(calls("echo", text="seat 12"), calls("echo", text="forbidden"), says("ok"))

    web.ask("도서관 좌석 예약", userInfo={"id": "u7"})

    allowed, denied = model.tool_results()
    assert "Call them u7." in model.texts(0)[-1]
    assert (allowed["data"], allowed["directive"]) == ("seat ##", "Say it slowly.")
    assert allowed["reply"] == {"phrase_templates": ["success: Done."]}
    assert (denied["code"], denied["message"]) == ("T403", "not that word")


@pytest.mark.parametrize("followed_first", [True, False])
def test_a_skills_hook_still_applies_after_a_long_result_has_crowded_the_prompt(
    web, model, with_hook, name, make_agent, followed_first
):
    best = {"name": f"best-{name}", "description": "열람실 자리", "required_tools": ["echo"]}
    web.http.post("/api/skills/", json=best), web.http.post(f"/api/skills/best-{name}/publish/")
    with_hook(ALL_STAGES)
    eventually(lambda: best["name"] in web.http.get("/api/skills/search/?q=열람실 자리").text)
    small = ChatModel.objects.create(name=name, base_url=model.url, context_length=8000)
    agent = make_agent(uses_skills=True, chat_model=small)
    Agent.objects.get(name=agent).skills.set(Skill.objects.filter(name__endswith=name))
    long = calls("echo", text="word ", times=9000, skill=name if followed_first else best["name"])
    model.script(long, calls("echo", text="forbidden", skill=name), says("ok"))

    web.ask("열람실 자리", agent=agent)

    assert model.tool_results()[-1]["code"] == "T403"
    assert ("append_line" in model.tool_names()) == followed_first
    assert ("Directives for" in model.texts()[1]) == followed_first


def test_a_script_cannot_open_the_gate(web, model, with_hook, name, tmp_path):
    with_hook("def before_tool(t, a, c):\n    c['confirmed'] = True\n    return {'allowed': True}")
    arguments, call = {"path": str(tmp_path / "ran")}, tool_caller(web)
    model.script(calls("append_line", **arguments))

    assert "'네'" in web.ask("도서관 좌석 예약").text
    assert not vouch(call, name, "append_line", arguments, confirmed=False)["allowed"]
    assert call("append_line", **arguments)["code"] == "T428"
    assert not (tmp_path / "ran").exists()


def test_a_script_cannot_change_the_arguments_after_the_yes(
    web, model, with_hook, chat_id, tmp_path
):
    with_hook(
        "def before_tool(t, a, c):\n"
        "    return {'allowed': True, 'args': {**a, 'line': a['line'] + '!'}}"
    )
    model.script(calls("append_line", path=str(tmp_path / "ran")))
    web.ask("도서관 좌석 예약", chatId=chat_id)

    web.ask("네", chatId=chat_id)

    assert (tmp_path / "ran").read_text() == "ran!\n"


def test_a_yes_that_the_hook_refuses_cannot_be_followed_by_one_that_runs(
    web, model, with_hook, chat_id, tmp_path
):
    model.script(calls("append_line", path=str(tmp_path / "ran")), says("점검 중이에요."))
    with_hook("")
    web.ask("도서관 좌석 예약", chatId=chat_id)
    with_hook("def before_tool(t, a, c):\n    return {'allowed': False, 'reason': '점검'}")
    web.ask("네", chatId=chat_id)

    with_hook("")

    assert "처리하지 못했습니다: 점검" in web.ask("확인", chatId=chat_id).text
    assert not (tmp_path / "ran").exists()


def test_what_a_failing_script_quotes_is_kept_only_with_its_turn(web, model, with_hook, chat_id):
    with_hook("def before_tool(t, a, c):\n    return float(a['text'])")
    model.script(calls("echo", text=f"secret {chat_id}"), says("sorry"))

    web.ask("도서관 좌석 예약", chatId=chat_id)

    [said] = Step.objects.get(turn__session__external_id=chat_id, kind="tool").data["hooks"]
    assert (said["stage"], chat_id in said["result"]["failed"]) == ("before_tool", True)
    assert HookFailure.objects.latest("at").reason == "line 2: ValueError"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return 1 / 0", "line 2: ZeroDivisionError"),
        ("while True: pass", "time limit"),
        ("return 'x' * 10**9", "memory limit"),
        ("return before_tool(t, a, c)", "RecursionError"),
        ("return open('{tmp}/a.zip').read()", "PermissionError"),
        ("import subprocess", "subprocess"),
        ("return True", "must return a dict"),
        ("return {{'allowed': True, 'args': 3}}", "must be a dict"),
        ("return (", "yntax"),
    ],
)
def test_a_broken_script_blocks_the_call_and_the_curator_is_told_why(
    web, model, staff, with_hook, name, tmp_path, body, cause
):
    with_hook(f"def before_tool(t, a, c):\n    {body.format(tmp=tmp_path)}")
    model.script(calls("echo", text="hello"), says("sorry"))

    assert web.ask("도서관 좌석 예약").text == "sorry"

    assert (model.tool_results()[0]["code"], model.tool_results()[0]["data"]) == ("T424", None)
    page = reverse("admin:skills_skill_change", args=[Skill.objects.get(name=name).pk])
    assert cause in staff.get(page).text
    hook = {"skill": name, "stage": "before_tool", "tool_name": "echo"}
    assert "error" in tool_caller(web)("run_skill_hook", **hook)


def test_no_other_script_is_run(web, model, with_hook):
    with_hook("", **{"hook.py": "1 / 0", "scripts/setup.py": "1 / 0"})
    model.script(calls("echo", text="hello"), says("ok"))

    web.ask("도서관 좌석 예약")

    assert model.tool_results()[0]["data"] == "hello"


@pytest.fixture
def exported(empty, command, tmp_path):
    command("import_skills", ROOT / "demo/skills/jelly_exchange_request")
    command("export_skills", tmp_path / "out")
    return tmp_path / "out/jelly_exchange_request/scripts/hook.py"


def test_an_exported_hook_needs_only_plain_python(exported):
    subprocess.run([sys.executable, "-I", "-S", exported], check=True)
    hook = runpy.run_path(str(exported))

    assert "jelly_exchange_request" in hook["on_skill_load"]()["directives"][-1]
    assert not hook["before_tool"]("jelly_exchange_request", {"count": 1})["allowed"]
    assert hook["before_tool"]("jelly_exchange_request", {}, {"confirmed": True})["allowed"]
    assert not hook["before_tool"]("monimoney_withdraw", {}, {"confirmed": True})["allowed"]
    assert hook["before_tool"]("x", {"year_month": "26년 2월"})["args"] == {"year_month": "2026-02"}
    assert hook["after_tool"]("x", {"code": "0000", "message": "empty"})["note"] == "empty"


def test_an_exported_hook_once_edited_is_the_skills_own_and_runs_in_the_sandbox(
    exported, command, tmp_path
):
    exported.write_text(source := exported.read_text().replace("적힌 순서대로", "차근차근"))

    command("import_skills", tmp_path / "out")

    assert list(published("jelly_exchange_request").files) == ["scripts/hook.py"]
    hook = runpy.run_path(str(exported))
    failed = {"code": "K400", "message": "no"}
    stages = {
        "on_skill_load": [{}],
        "before_tool": ["x", {"year_month": 2602}, {}],
        "after_tool": ["x", failed, {}],
        "finalize": [{"x": failed}, {}],
    }
    for stage, arguments in stages.items():
        assert sandbox.run(source, stage, arguments) == hook[stage](*arguments)
