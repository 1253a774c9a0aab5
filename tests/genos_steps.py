"""Runs a GenOS Python step as GenOS does, and keeps what it sends to the browser."""

import asyncio
import copy
import re
import sys
from types import SimpleNamespace

from tests.site import KEY, ROOT


def sample_step(shared, web, route="/chat/stream"):
    """GenOS's own, with nothing changed but its endpoint."""
    guide = (shared / "spec/000-research-agent.txt").read_text()
    code = re.search(r"(?s)from main_socketio.*\n    return data\n", guide)[0]
    url = web.url.replace("://", f"://key:{KEY}@") + route
    return code.replace("http://127.0.0.1:5555/chat/stream", url)


def our_step(url, key=KEY):
    code = (ROOT / "agents/genos_step.py").read_text()
    return code.replace("http://127.0.0.1:5555/chat/stream", url).replace("PASTE-A-KEY-HERE", key)


def run_step(code, **data):
    emitted, names = [], {}

    async def emit(event, value, room):
        assert room == "browser"
        emitted.append((event, copy.deepcopy(value)))

    module = SimpleNamespace(sio_server=SimpleNamespace(emit=emit))
    sys.modules["main_socketio"] = module
    exec(code, names)
    returned = asyncio.run(names["run"]({"socketIOClientId": "browser", **data}))
    assert emitted[-1][0] == "result"
    assert "".join(value for event, value in emitted if event == "token") == returned["text"]
    return returned, emitted
