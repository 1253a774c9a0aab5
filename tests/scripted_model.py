"""A chat model as a real local HTTP server: it plays a script, as strictly as providers do."""

import json
import re
import select
import socket
import struct
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DONE = b"data: [DONE]\n\n"
CUT = object()  # Drop the connection in mid-response.
RESET = object()  # The same, at once and with no goodbye.


@dataclass
class Reply:
    """Steps are chunks (dicts), raw bytes, pauses (floats), events to wait for, CUT or RESET."""

    steps: list
    status: int = 200
    headers: dict = field(default_factory=dict)


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def sse(value):
    return b"data: " + json.dumps(value, ensure_ascii=False).encode() + b"\n\n"


def streams(*steps):
    return Reply(list(steps))


def says(*pieces, finish="stop"):
    steps = [chunk(content=piece) if isinstance(piece, str) else piece for piece in pieces]
    usage = {"choices": [], "usage": {"prompt_tokens": 120, "completion_tokens": 7}}
    return streams(chunk(role="assistant", content=""), *steps, chunk(finish), usage, DONE)


def call(name=None, arguments=None, **fields):
    function = {"name": name, "arguments": arguments}
    return {"function": {k: v for k, v in function.items() if v is not None}, **fields}


def calls(tool, /, **arguments):
    text = json.dumps(arguments, ensure_ascii=False)
    deltas = [call(tool, "", index=0, id="call_1"), *(call(None, c, index=0) for c in text)]
    return says(*(chunk(tool_calls=[delta]) for delta in deltas), finish="tool_calls")


def fails(status, body, **headers):
    return Reply([json.dumps(body).encode()], status, headers)


def objection(request):
    """Why a real provider would answer 400, if one would."""
    messages, tools = request["messages"], request.get("tools")
    if "max_tokens" not in request and "max_completion_tokens" not in request:
        return "no cap on tokens"
    if tools == [] or len(tools or []) > 128 or ("tool_choice" in request and not tools):
        return "tools must hold 1 to 128 items"
    names = [tool["function"]["name"] for tool in tools or []]
    if len(set(names)) < len(names) or not all(
        re.fullmatch(r"[A-Za-z][\w-]{0,63}", n) for n in names
    ):
        return "bad tool names"
    if any(message["role"] == "system" for message in messages[1:]):
        return "a system message must come first"
    unanswered, last_role = [], None
    for message in messages:
        role = message["role"]
        if role == "tool":
            if message["tool_call_id"] not in unanswered:
                return "a tool result with no call"
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            return "a tool call with no result"
        elif role == last_role:
            return "roles must alternate"
        elif not message["content"] and not message.get("tool_calls"):
            return "an empty message"
        for made in message.get("tool_calls", []):
            if not tools:
                return "tools must be sent on every round"
            if not made["id"] or made["id"] in unanswered:
                return "a missing or repeated call id"
            if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", made["function"]["name"]):
                return "a call with a bad name"
            try:
                assert isinstance(json.loads(made["function"]["arguments"]), dict)
            except (ValueError, AssertionError):
                return "arguments that do not parse"
            unanswered.append(made["id"])
        last_role = role
    if unanswered:
        return "a tool call with no result"
    return "the last message is the assistant's" if last_role == "assistant" else None


class LocalServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()  # Or its thread would spin on the closed socket for the rest of the run.
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # Callers hang up on purpose.


class ScriptedModel(LocalServer):
    def __init__(self):
        super().__init__(_Handler)
        self.reset()

    def reset(self):
        self.replies = deque()
        self.requests, self.headers, self.objections = [], [], []
        self.otherwise = lambda request: fails(400, {"error": "the script has run out"})
        self.hung_up = threading.Event()

    def script(self, *replies):
        self.replies.extend(replies)

    def reply_to(self, request):
        if reason := objection(request):
            self.objections.append(reason)
            return fails(400, {"error": {"message": reason}})
        return self.replies.popleft() if self.replies else self.otherwise(request)

    def texts(self, number=-1):
        return [message["content"] for message in self.requests[number]["messages"]]

    def tool_names(self, number=-1):
        return [tool["function"]["name"] for tool in self.requests[number].get("tools", [])]

    def tool_results(self, number=-1):
        messages = self.requests[number]["messages"]
        return [json.loads(m["content"]) for m in messages if m["role"] == "tool"]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_POST(self):
        model = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions" or "json" not in self.headers["Content-Type"]:
            return self.send_error(404)
        model.requests.append(request)
        model.headers.append(self.headers)
        reply, hung_up = model.reply_to(request), model.hung_up
        self.send_response(reply.status)
        kind = "text/event-stream" if reply.status == 200 else "application/json"
        for name, value in {"Content-Type": kind, **reply.headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        try:
            finished = all(self._play(step) for step in reply.steps)
        except OSError:
            finished = False
            hung_up.set()
        self.close_connection = not finished
        return self.wfile.write(b"0\r\n\r\n") if finished else None

    def _play(self, step):
        if isinstance(step, float):
            if select.select([self.connection], [], [], step)[0]:
                raise ConnectionResetError
        elif isinstance(step, threading.Event):
            step.wait(20)
        elif step is CUT:
            time.sleep(0.05)
        elif step is RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close(), self.connection.close()
        else:
            data = step if isinstance(step, bytes) else sse(step)
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        return step not in (CUT, RESET)
