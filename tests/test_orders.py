"""The three orders of a Flowise flow, and the import of the tree that their old store left."""

import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from django.core.management import CommandError
from django.utils import timezone

from access.keys import create_key
from history.genos_docs import files_in
from history.models import Session, Turn, Upload
from tests.documents import doc
from tests.scripted_model import says
from tests.site import KEY

RUN = "/api/gateway/workflow/2491/run/v2"
NO_FILE = "NO_FILE_UPLOADED"


class Flow:
    def __init__(self, web, session):
        self.web, self.session = web, session

    def order(self, order, **fields):
        reply = self.web.http.post(RUN, json={"order": order, "session_id": self.session, **fields})
        assert (reply.status_code, reply.json()["code"]) == (200, 0), reply.text
        return reply.json()["data"]

    def check(self, content):
        return self.order("check_genosUploaded", genosUploaded=content)

    def write(self, question="q", answer="a", file=None):
        return self.order("write", question=question, answer=answer, file_content=file)

    def read(self, size=None, length=None):
        return self.order("read", read_window_size=size, chat_length=length)

    def column(self, name, size=1000):
        return [chat[name] for chat in self.read(size)["recent_chats"]]


@pytest.fixture
def flow(bare, chat_id):
    return Flow(bare, chat_id)


@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed.")
def test_the_flows_own_functions_work_with_only_the_url_and_key_changed(bare, shared, chat_id):
    guide = (shared / "spec/001-multi-turn-history.txt").read_text()
    functions = re.findall(r"(?s)const fetch = require.*?(?=\n\n\\\n)", guide)
    functions = [re.sub("'https://genos[^']*'", repr(bare.url + RUN), code) for code in functions]
    check, read, write = (re.sub("TOKEN = '.*'", f"TOKEN = '{KEY}'", code) for code in functions)

    def node(code, **names):
        names = {f"${name}": value for name, value in {"session": chat_id, **names}.items()}
        script = (
            "const [code, names] = JSON.parse(require('fs').readFileSync(0));"
            "new (async () => {}).constructor('require', ...Object.keys(names), code)"
            "(() => fetch, ...Object.values(names)).then(r => console.log(JSON.stringify(r)))"
        )
        given = json.dumps([code, names])
        done = subprocess.run(["node", "-e", script], input=given, capture_output=True, text=True)
        return done.stdout.splitlines()

    def turn(question, uploaded):
        file = json.loads(node(check, vars={"genosUploaded": uploaded})[0])
        history = json.loads(node(read)[0])
        logged, answer = node(write, question=question, answer="답", file_content=file)
        assert logged.startswith("✅") and answer == '"답"'
        return file, [(chat["question"], chat["file_attachment"]) for chat in history]

    report = doc("보고서.pdf", "매출 <b>1,200</b>억")
    assert turn("요약해줘", report) == (report, [])
    assert turn("매출은?", report) == (NO_FILE, [("요약해줘", report)])
    assert turn("고마워", "") == (NO_FILE, [("요약해줘", report), ("매출은?", None)])


def test_write_and_read_reply_for_reply(flow):
    assert flow.read("4", "15000") == {
        "status": "success",
        "message": "No chats within limit",
        "recent_chats": [],
        "final_window_size": 0,
        "total_length": 0,
    }

    saved = flow.write()

    stamp = saved.pop("timestamp")
    assert saved == {"status": "success", "message": "Chat history saved"}
    assert abs(timezone.make_aware(datetime.fromisoformat(stamp)) - timezone.now()).days == 0
    assert flow.read("4", "15000") == {
        "status": "success",
        "message": "Retrieved 1 chats (32/15000)",
        "recent_chats": [
            {"timestamp": stamp, "question": "q", "file_attachment": None, "answer": "a"}
        ],
        "final_window_size": 1,
        "total_length": 32,
        "requested_window_size": 4,
        "character_limit": 15000,
    }


@pytest.mark.parametrize(
    ("size", "length", "count"),
    [(None, None, 3), ("", "", 3), (5, 96, 3), ("5", "95", 2), (9.0, "1e9", 5), (0, 99, 0)],
)
def test_the_oldest_turns_are_dropped_until_the_rest_fits(flow, size, length, count):
    for number in range(5):
        flow.write(str(number))

    chats = flow.read(size, length)["recent_chats"]

    assert [chat["question"] for chat in chats] == list("01234")[5 - count :]


def test_no_limit_is_null_and_a_missing_answer_counts_as_four(flow):
    flow.write(answer=None)

    reply = flow.read()

    assert (reply["character_limit"], reply["total_length"]) == (None, 35)
    assert reply["recent_chats"][0]["answer"] is None


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"order": "read", "read_window_size": "abc"}, "read_window_size"),
        ({"order": "read", "chat_length": [1]}, "chat_length"),
        ({"order": "read", "chat_length": "NaN"}, "chat_length"),
        ({"order": "erase"}, "Invalid order: erase. Must be 'write', 'read', or"),
        ({"order": None}, "Invalid order"),
        ({"order": {}}, "Invalid order"),
        ({"order": "write", "session_id": None}, "session_id"),
        ({"order": "write", "session_id": " "}, "session_id"),
        ({"order": "write", "session_id": ["a"]}, "session_id"),
    ],
)
def test_a_bad_order_gets_an_error_that_names_the_cause(flow, fields, cause):
    reply = flow.order(**fields)

    assert reply["status"] == "error"
    assert cause in reply["message"]


def test_an_id_is_only_a_key(bare, chat_id):
    Flow(bare, f"../../{chat_id}").write()

    assert Flow(bare, chat_id).column("question") == []
    assert Flow(bare, f"../../{chat_id}").column("question") == ["q"]


def test_a_file_is_new_by_its_name_and_content(flow):
    first, second, other = doc("a.pdf", "v1"), doc("a.pdf", "v2"), doc("b.pdf", "v1")

    assert flow.check(first) == first
    assert [flow.check(again) for again in ("", None, doc("a.pdf", "v1", 9))] == [NO_FILE] * 3
    assert flow.check(second) == second
    assert flow.check(f"{first}\n{other}\n{second}") == other
    assert flow.check(["a"]) == "FILE_ERROR"


def test_a_file_past_the_limit_is_refused_and_the_next_is_not(flow):
    limit = 10 * 1024 * 1024
    big, small = doc("big.pdf", "x" * (limit + 1)), doc("small.pdf", "x")

    assert flow.check(big) == "FILE_TOO_LARGE"
    assert flow.check(big + small) == small
    assert "MAX_UPLOAD_BYTES" in flow.write(file=big)["message"]
    assert len(flow.check(doc("just.pdf", "x" * limit))) > limit


@pytest.mark.parametrize(
    "content",
    [
        f"<docs>\n{doc('a.pdf', 'a </doc> & <b>')}\n\n{doc('R&amp;D.pdf', '')}\n</docs>",
        "<doc file_name='a.pdf'>never closed",
        "just text",
    ],
)
def test_an_attachment_is_read_back_as_it_was_written(flow, content):
    flow.write(file=flow.check(content))

    assert flow.column("file_attachment") == [content]
    assert not Upload.objects.filter(session__external_id=flow.session, turn=None).exists()


@pytest.mark.parametrize(
    "status", [NO_FILE, "FILE_TOO_LARGE", "FILE_ERROR", "서버 또는 네트워크 시스템 오류: x", ""]
)
def test_a_status_is_not_stored_as_a_file(flow, status):
    flow.write(file=status)

    assert flow.column("file_attachment") == [None]


def test_a_file_sent_over_rest_is_read_back_as_a_document(bare, flow):
    file = {"file": ("R&D <1>.txt", b"text")}
    bare.http.post(f"/api/sessions/{flow.session}/uploads/", files=file)
    bare.ask("q", chatId=flow.session)

    [attachment] = flow.column("file_attachment")

    assert [(file.name, file.text) for file in files_in(attachment)] == [("R&D <1>.txt", "text")]
    assert attachment.count("<") == 2


def test_a_long_attachment_is_shortened_and_its_turn_kept(flow):
    flow.write("질문", "답", doc("a.pdf", "가" * 20_000))

    reply = flow.read("4", "15000")

    [chat] = reply["recent_chats"]
    assert (chat["question"], chat["answer"]) == ("질문", "답")
    assert chat["file_attachment"].startswith('<doc file_name="a.pdf"')
    assert reply["total_length"] == sum(map(len, chat.values())) == 15_000


def test_a_hundred_writes_at_once_all_survive_in_one_order(bare, web, chat_id):
    flows = [Flow(bare, chat_id), Flow(web, chat_id)]

    with ThreadPoolExecutor(20) as callers:
        stamps = list(callers.map(lambda n: flows[n % 2].write(str(n))["timestamp"], range(100)))

    assert sorted(map(int, flows[0].column("question"))) == list(range(100))
    assert flows[1].column("timestamp") == sorted(set(stamps))


def test_orders_and_agents_share_a_conversation(web, model, chat_id):
    flow = Flow(web, chat_id)
    flow.write("이거 봐", "봤어요", doc("a.pdf", "비밀은 파랑"))
    model.script(says("파랑이에요"))

    body = {"question": "비밀은?", "chatId": chat_id, "agent": "plain"}
    reply = web.http.post(RUN, json=body).json()

    assert (reply["code"], reply["errMsg"], reply["data"]["text"]) == (0, "success", "파랑이에요")
    assert reply["data"].keys() == {"question", "text", "chatId", "sessionId", "chatMessageId"}
    assert "비밀은 파랑" in model.texts()[1]
    assert flow.column("answer") == ["봤어요", "파랑이에요"]


def test_the_gateways_stream_ends_as_genos_ends_it(web, model):
    model.script(says("hi"))

    text = web.http.post(RUN, json={"question": "hello", "agent": "plain", "stream": True}).text

    *_frames, end, result, _blank = text.split("\n\n")
    assert json.loads(end.removeprefix("data: ")) == {"event": "end", "data": "[DONE]"}
    assert json.loads(result.removeprefix("result: "))["text"] == "hi"


def test_orders_need_the_history_scope_and_keep_to_their_client_and_user(bare, flow, chat_id):
    flow.order("write", question="mine", answer="a", userInfo={"id": "a"})
    flow.write("for them")

    def read(key=KEY, **more):
        body = {"order": "read", "session_id": chat_id, **more}
        return bare.http.post(RUN, json=body, headers={"Authorization": f"Bearer {key}"})

    assert read("wrong").status_code == 401
    assert read(create_key(client_name="default", scopes=["chat"])).status_code == 403
    assert read(userInfo={"id": "b"}).status_code == 403
    assert "mine" not in read(create_key(client_name="other", scopes=["history"])).text
    assert read(userInfo={"id": "a"}).json()["data"]["final_window_size"] == 2


@pytest.fixture
def tree(tmp_path, chat_id):
    def put(day, name, content, session=chat_id, encoding="utf-8"):
        (folder := tmp_path / day / session).mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
        (folder / name).write_bytes(text.encode(encoding))

    return put


def chat(question, file=None):
    return {"question": question, "file_attachment": file, "answer": "답"}


def test_an_import_joins_the_days_keeps_the_times_and_can_run_twice(flow, tree, tmp_path, command):
    times = ["2026-03-01T23:59:00.000001", "2026-03-02T00:01:00.500000"]
    tree("2026-03-01", "chat.json", {times[0]: chat("어제", doc("a.pdf", "1"))}, encoding="cp949")
    tree("2026-03-02", "chat.json", {times[1]: chat("오늘", NO_FILE)}, encoding="utf-8-sig")
    tree("2026-03-02", "genosUploaded.txt", doc("b.pdf", "2"))
    flow.write("그 뒤")

    assert "Imported 2 turns" in command("import_history", tmp_path)
    assert "Imported 0 turns" in command("import_history", tmp_path)

    flow.write("마지막")
    assert flow.column("question") == ["어제", "오늘", "그 뒤", "마지막"]
    assert flow.column("timestamp")[:2] == times
    assert flow.column("file_attachment") == [doc("a.pdf", "1"), None, None, None]
    assert flow.check(doc("a.pdf", "1") + doc("b.pdf", "2")) == NO_FILE
    assert Session.objects.get(external_id=flow.session).turn_count == 4


def test_an_import_knows_a_turn_in_the_hour_that_clocks_repeat(flow, tree, tmp_path, command):
    tree("2026-11-01", "chat.json", {"2026-11-01T01:30:00": chat("q")})

    for _ in range(2):
        command("import_history", tmp_path, "--time-zone", "America/New_York")

    assert flow.column("question") == ["q"]


def test_an_import_names_bad_files_and_takes_the_rest(flow, tree, tmp_path, command, capsys):
    tree("2026-03-01", "chat.json", {"2026-03-01T10:00:00": chat("좋음")})
    tree("2026-03-02", "chat.json", '{"2026-03-02T10:00:00": {"quest')
    tree("2026-03-03", "chat.json", {"2026-03-03T10:00:00": chat("반"), "noon": chat("나쁨")})
    tree("2026-03-04", "chat.json", {"2026-03-04T10:00:00": chat("주인 없음")}, session="")
    tree("2026-03-05", "chat.json", {"0001-01-01T00:00:00": chat("달력 밖")})

    with pytest.raises(CommandError, match="could not be read: 4"):
        command("import_history", tmp_path)

    assert len(re.findall(r"2026-03-0[2345].*chat\.json", capsys.readouterr().err)) == 4
    assert flow.column("question") == ["좋음"]
    assert not Turn.objects.filter(question="주인 없음").exists()
