"""Time to upload each kind of file, and for the research and reflection agents' own work.

python -m bench.agents
"""

import statistics
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import httpx2

from bench.processes import KEY, free_port, installation, manage, serving, table
from tests import documents
from tests.scripted_model import ScriptedModel, calls, says
from tests.scripted_web import Pages, ScriptedSearchApi, article, hit

LINE = "보험료는 매월 25일에 등록한 계좌에서 나가며, 미납하면 안내를 드립니다."
PAGE = [f"{number}. {LINE}" for number in range(30)]


def samples(scale: int) -> dict[str, bytes]:
    """20 pages, or 2,000 rows, times `scale`."""
    lines, pages = PAGE * 20 * scale, ["\n".join(PAGE)] * 20 * scale
    rows = [[f"상품 {n}", n * 100, "서울", n % 7] for n in range(2000 * scale)]
    return {
        "txt": "\n".join(lines).encode("cp949"),
        "csv": "\n".join(",".join(map(str, row)) for row in rows).encode(),
        "html": article("약관", *lines).encode(),
        "pdf": documents.pdf(pages),
        "docx": documents.docx(*lines),
        "xlsx": documents.xlsx({"표": rows}),
        "pptx": documents.pptx(*pages),
        "hwpx": documents.hwpx(*lines),
        "hwp": documents.hwp(*lines),
    }


def seconds(work: Callable[..., Any], *arguments: Any) -> str:
    taken = []
    for _ in range(3):
        started = time.perf_counter()
        work(*arguments)
        taken.append(time.perf_counter() - started)
    return f"{statistics.median(taken):.2f}"


def uploads(http: httpx2.Client) -> None:
    def upload(kind: str, data: bytes) -> None:
        url = f"/api/sessions/{uuid.uuid4()}/uploads/"
        http.post(url, files={"file": (f"a.{kind}", data)}).raise_for_status()

    usual, large = samples(1), samples(10)
    rows = [[kind, *(seconds(upload, kind, s[kind]) for s in (usual, large))] for kind in usual]
    table(["Upload over REST", "Usual, s", "Ten times, s"], rows)


def agents(http: httpx2.Client, model: Any, search: Any, pages: Any) -> None:
    def research(call: Any, turns: int = 1) -> None:
        def reply(request: Any) -> Any:
            return says("답【0:0】") if request["messages"][-1]["role"] == "tool" else call

        def ask(_number: int) -> None:
            answer = http.post("/agents/research/chat", json={"question": "q"}).json()
            assert answer["data"]["sourceDocuments"], answer

        model.otherwise = reply
        with ThreadPoolExecutor(turns) as callers:
            list(callers.map(ask, range(turns)))

    def reflect() -> None:
        model.otherwise = lambda request: says(LINE)
        assert len(http.post("/generate", json={"text": "q"}).json()["results"]) == 6

    for query in "abc":
        search.answer(query, hit(f"https://{query}.example/"), delay=1.0)
    searching = calls("search", search_query=[{"q": query} for query in "abc"])
    usual, large = (pages.add(f"/{n}", article("약관", *PAGE * 20 * n)) for n in (1, 10))
    rows: list[list[object]] = [
        ["three searches of 1 s each", seconds(research, searching)],
        ["50 such turns at once", seconds(research, searching, 50)],
        ["opening an article of 20 pages", seconds(research, calls("open", id=usual))],
        ["opening one of 200", seconds(research, calls("open", id=large))],
        ["50 turns at once, each opening 20 pages", seconds(research, calls("open", id=usual), 50)],
        ["/generate", seconds(reflect)],
    ]
    table(["A whole turn, with a model that answers at once", "s"], rows)


def main() -> None:
    with ExitStack() as stack:
        start, port = stack.enter_context, free_port()
        model, search, pages = start(ScriptedModel()), start(ScriptedSearchApi()), start(Pages())
        site = start(installation()) | search.env | {"OPENAI_BASE_URL": model.url}
        site |= {"SKILLDESK_DEMO": "0", "EMBEDDING_MODEL": "none"}
        start(serving(port, "manage.py", "serve", "--port", port, **site))
        manage("shell", "-v0", "-c", f"IntranetHost.objects.create(name={pages.host!r})", **site)
        headers = {"Authorization": f"Bearer {KEY}"}
        http = httpx2.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120)
        uploads(http)
        agents(http, model, search, pages)


if __name__ == "__main__":
    main()
