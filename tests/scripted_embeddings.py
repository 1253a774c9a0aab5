"""An OpenAI-compatible embeddings endpoint. The model `dim-N` gives N dimensions."""

import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler
from itertools import pairwise

from tests.scripted_model import LocalServer


class ScriptedEmbeddings(LocalServer):
    def __init__(self):
        super().__init__(_Handler)
        self.texts, self.keys = [], set()
        self.status, self.calls = 200, 0
        self.dimensions = None  # if not those that the model's name says
        self.held_back = ""  # Requests for a text with this in it wait for `release`.
        self.waiting, self.release = threading.Event(), threading.Event()


def _vector(text, dimensions):
    vector = [0.0] * dimensions
    for pair in pairwise(text):
        vector[zlib.crc32("".join(pair).encode()) % dimensions] += 1
    return vector


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        texts = request["input"]
        dimensions = server.dimensions or int(request["model"].removeprefix("dim-"))
        if request["encoding_format"] != "float" or not all(texts) or len(texts) > 2048:
            return self.send_error(400)
        if server.held_back and any(server.held_back in text for text in texts):
            server.waiting.set()
            server.release.wait(30)
        if server.status != 200:
            return self.send_error(server.status)
        server.texts += texts
        server.calls += 1
        server.keys.add(self.headers["Authorization"])
        data = [
            {"index": n, "embedding": _vector(text, dimensions)} for n, text in enumerate(texts)
        ]
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        return self.wfile.write(json.dumps({"data": data[::-1]}).encode())
