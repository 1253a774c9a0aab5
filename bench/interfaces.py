"""Each way in, one request at a time, on a usual input and on one ten times the size.

python -m bench.interfaces
"""

import json
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable
from typing import Any

import httpx2
from websockets.sync.client import connect

from bench.processes import KEY, database_name, free_port, installation, manage, serving, table
from bench.scale import servers

SENTENCE = "지난 주말에 해외에서 쓴 카드 결제가 아직 안 보이는데 언제쯤 확인할 수 있을까요 "
FILE_LINE = "제3조 보험료는 매월 25일에 등록한 계좌에서 나갑니다.\n"
RUN = "/api/gateway/workflow/1/run/v2"


def median_ms(work: Callable[[int], Any], scale: int, times: int = 30) -> str:
    taken = []
    for _ in range(times + 3):
        started = time.perf_counter()
        work(scale)
        taken.append((time.perf_counter() - started) * 1000)
    return f"{statistics.median(taken[3:]):.1f}"


def ways_in(http: httpx2.Client, socket: Any) -> dict[str, Callable[[int], Any]]:
    def post(route: str, **body: Any) -> None:
        reply = http.post(
            route, json=body, headers={"Accept": "application/json, text/event-stream"}
        )
        assert reply.is_success and '"error"' not in reply.text and '"code":1' not in reply.text

    def over_the_socket(scale: int) -> None:
        ask = {"question": SENTENCE * scale, "agent": "plain", "chatId": str(uuid.uuid4())}
        socket.send(json.dumps({"event": "ask", "data": ask}))
        while json.loads(socket.recv())["event"] != "result":
            pass

    def conversation(scale: int) -> list[dict[str, str]]:
        roles = ["user", "assistant"] * 4 * scale + ["user"]
        return [{"role": role, "content": SENTENCE} for role in roles]

    def file(scale: int) -> str:
        return f'<doc file_name="a.pdf">{FILE_LINE * 1000 * scale}</doc>'

    def search_over_mcp(scale: int) -> None:
        call = {"name": "search_skills", "arguments": {"query": SENTENCE * scale}}
        post("/mcp", jsonrpc="2.0", id=1, method="tools/call", params=call)

    for _ in range(100):
        post(RUN, order="write", session_id="long", question=SENTENCE, answer=SENTENCE * 5)
    plain = {"agent": "plain"}
    return {
        "SSE, `plain`": lambda n: post("/chat/stream", question=SENTENCE * n, **plain),
        "SSE, `assistant`": lambda n: post("/chat/stream", question=SENTENCE * n),
        "SSE, with a 70 KB file": lambda n: post(
            "/chat/stream", text="q", genosUploaded=file(n), **plain
        ),
        "`/chat`, JSON": lambda n: post("/chat", question=SENTENCE * n, **plain),
        "the socket": over_the_socket,
        "`/v1`, 9 messages": lambda n: post(
            "/v1/chat/completions", model="plain", messages=conversation(n)
        ),
        "`/generate`": lambda n: post("/generate", text=SENTENCE * n),
        "order `check_genosUploaded`": lambda n: post(
            RUN, order="check_genosUploaded", session_id="f", genosUploaded=file(n)
        ),
        "order `read`, 4 turns": lambda n: post(
            RUN, order="read", session_id="long", read_window_size=4 * n
        ),
        "REST, 10 turns": lambda n: http.get(
            f"/api/sessions/long/turns/?page_size={10 * n}"
        ).raise_for_status(),
        "REST, 18 skills": lambda n: http.get(
            f"/api/skills/?page_size={18 * n}"
        ).raise_for_status(),
        "REST search": lambda n: http.get(
            "/api/skills/search/", params={"q": SENTENCE * n}
        ).raise_for_status(),
        "MCP `search_skills`": search_over_mcp,
    }


def commands() -> None:
    with installation() as site, tempfile.TemporaryDirectory() as folder:
        site["SKILLDESK_DEMO"] = "1"

        def start(_scale: int) -> None:
            with serving(port := free_port(), "manage.py", "serve", "--port", port, **site):
                while not httpx2.get(f"http://127.0.0.1:{port}/ready", timeout=60).is_success:
                    time.sleep(0.05)

        rows: list[list[object]] = []
        for name, work in {
            "`serve` until ready, the first time": start,
            "`serve` until ready, later": start,
            "`create_key`": lambda _: manage("create_key", "x", **site),
            "`export_skills`": lambda _: manage("export_skills", f"{folder}/a.zip", **site),
            "`import_skills`, unchanged": lambda _: manage(
                "import_skills", f"{folder}/a.zip", **site
            ),
        }.items():
            started = time.perf_counter()
            work(1)
            rows.append([name, f"{time.perf_counter() - started:.1f}"])
    table(["Command, with the demo", "s"], rows)


def main() -> None:
    headers = {"Authorization": f"Bearer {KEY}"}
    with (
        servers(1, 20, 0, SKILLDESK_DEMO="1") as [(port, _process)],
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60) as http,
        connect(f"ws://127.0.0.1:{port}/ws/", additional_headers=headers) as socket,
    ):
        ways = ways_in(http, socket)
        rows = [[name, median_ms(work, 1), median_ms(work, 10)] for name, work in ways.items()]
    print(f"Median ms on {database_name()}, with a model that answers 20 tokens at once")
    table(["Way in", "Usual", "Ten times"], rows)
    commands()


if __name__ == "__main__":
    main()
