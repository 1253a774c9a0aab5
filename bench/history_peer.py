"""The peer: a session's turns in one chat.json, read and written whole, as GenOS's guide has it."""

import json
import os
from datetime import datetime
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

app = FastAPI()
ROOT = Path(os.environ["CHAT_HISTORY"])


@app.post("/api/gateway/workflow/1/run/v2")
async def run(request: Request) -> JSONResponse:
    order = await request.json()
    (folder := ROOT / order["session_id"]).mkdir(exist_ok=True)
    path = folder / "chat.json"
    try:
        turns: dict[str, Any] = json.loads(path.read_text()) if path.exists() else {}
    except ValueError:  # Another process is half-way through writing it.
        return JSONResponse({"data": {"status": "error", "recent_chats": []}})
    if order["order"] == "write":
        said = {"question": order["question"], "file_attachment": None, "answer": order["answer"]}
        turns[datetime.now().isoformat()] = said
        path.write_text(json.dumps(turns, ensure_ascii=False, indent=2))
        return JSONResponse({"data": {"status": "success"}})
    latest = sorted(turns)[-int(order["read_window_size"]) :]
    chats = [{"timestamp": time, **turns[time]} for time in latest]
    return JSONResponse({"data": {"status": "success", "recent_chats": chats}})
