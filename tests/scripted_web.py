"""The web as real local HTTP servers: two search services, as strict as the real ones, and a site.

with ScriptedSearchApi() as service, Pages() as pages:
    url = pages.add("/rate", article("환율", "1,380원"))
    service.answer("환율", hit(url, "환율"), delay=1.0)
    # A server takes `service.env`, and may open the pages once `pages.host` is allowed.
"""

import json
import re
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from tests.scripted_model import calls

SEARCH_KEY = "secret-of-the-search-service"
CHART = {
    "type": "bar",
    "title": "환율 <추이>",
    "labels": ["1월", "2월"],
    "series": [{"name": "원", "values": [1380, 1402]}],
}


def searches(*queries, **more):
    return calls("search", search_query=[{"q": query} for query in queries], **more)


@dataclass
class Response:
    """A body is bytes, text, or a list of bytes and pauses (floats) sent with no length."""

    body: bytes | str | list = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0.0


def as_json(value, status=200):
    return Response(json.dumps(value), status, {"Content-Type": "application/json"})


def hit(url, title="A title", snippet="A snippet.", date=None):
    return {"url": url, "title": title, "snippet": snippet, "date": date}


def article(title, *paragraphs):
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return f"<!doctype html><title>{title}</title><article><h1>{title}</h1>{body}</article>"


class _Server(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, address="127.0.0.1"):
        super().__init__((address, 0), _Handler)
        self.host = f"{address}:{self.server_port}"
        self.url = f"http://{self.host}"
        self.lock = threading.Lock()
        self.reset()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def reset(self):
        self.headers = []
        self.running = self.most_at_once = 0

    def handle_error(self, request, client_address):
        pass  # Callers hang up on purpose.


class Pages(_Server):
    def reset(self):
        super().reset()
        self.pages, self.hits, self.targets = {}, Counter(), []

    def add(
        self, path, body=b"", kind="text/html; charset=utf-8", status=200, delay=0.0, **headers
    ):
        self.pages[path] = Response(body, status, {"Content-Type": kind, **headers}, delay)
        return self.url + path

    def redirect(self, path, to, **headers):
        return self.add(path, status=302, Location=to, **headers)

    def respond(self, target, headers):
        path = unquote(urlsplit(target).path)
        self.hits[path] += 1
        self.targets.append(target)
        return self.pages.get(path, Response("Not found", 404))


class _SearchService(_Server):
    """Scripts are found by the query without its `site:` terms. Other queries find nothing."""

    def reset(self):
        super().reset()
        self.scripts, self.requests, self.objections = {}, [], []

    def answer(self, query, *hits, delay=0.0):
        self.scripts[query] = (hits, delay)

    def fail(self, query, status=500, body=None, delay=0.0):
        self.scripts[query] = (as_json(body or {"error": "Something went wrong."}, status), delay)

    def respond(self, target, headers):
        parts = urlsplit(target)
        options = dict(parse_qsl(parts.query))
        self.requests.append(options)
        if parts.path != self.path:
            return Response("Not found", 404)
        if refusal := self.refusal(options, headers):
            return refusal
        if reason := "q is missing" if "q" not in options else self.objection(options):
            self.objections.append(reason)
            return as_json({"error": reason}, 400)
        script, delay = self.scripts.get(re.sub(r"( OR)? site:\S+", "", options["q"]), ((), 0.0))
        response = script if isinstance(script, Response) else as_json(self.found(script, options))
        response.delay = delay
        return response


class ScriptedSearchApi(_SearchService):
    path = "/api/v1/search"

    @property
    def env(self):
        return {"SEARCHAPI_KEY": SEARCH_KEY, "SEARCHAPI_URL": self.url + self.path}

    def refusal(self, options, headers):
        if headers["Authorization"] != f"Bearer {SEARCH_KEY}":
            return as_json({"error": "Invalid API key."}, 401)
        return None

    def objection(self, options):
        if options.get("engine") != "google":
            return "unsupported engine"
        if "api_key" in options:
            return "a key in the URL ends up in logs"
        if not re.fullmatch(r"[01]\d/[0-3]\d/\d{4}", options.get("time_period_min", "01/01/2000")):
            return "time_period_min is not MM/DD/YYYY"
        return None

    def found(self, hits, options):
        if not hits:
            return {"error": "Google didn't return any results."}
        results = []
        for position, each in enumerate(hits[:10], 1):
            result = {"link" if k == "url" else k: v for k, v in each.items() if v is not None}
            if position > 3 and options.get("link") != "resolved":
                result["link"] = f"https://google.invalid/goto?url={quote(str(position))}"
            results.append({"position": position, **result})
        return {"search_metadata": {"status": "Success"}, "organic_results": results}


class ScriptedSearxng(_SearchService):
    path = "/search"

    def reset(self):
        super().reset()
        self.formats = ["html", "json"]

    @property
    def env(self):
        return {"SEARXNG_URL": self.url}

    def refusal(self, options, headers):
        if options.get("format", "html") not in self.formats:
            return Response("<h1>Forbidden</h1>", 403)
        return None if options.get("format") == "json" else Response("<h1>Results</h1>")

    def objection(self, options):
        if any(word[0] in "!:<" for word in options["q"].split()):
            return "a word that is a command"
        if options.get("time_range", "day") not in ("day", "week", "month", "year"):
            return "invalid time_range"
        if not re.fullmatch(r"all|auto|[a-z]{2,3}(-[a-zA-Z]{2})?", options.get("language", "all")):
            return "invalid language"
        return None

    def found(self, hits, options):
        names = {"snippet": "content", "date": "publishedDate"}
        results = [{names.get(k, k): v for k, v in each.items()} for each in hits]
        return {"query": options["q"], "results": results, "unresponsive_engines": []}


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_GET(self):
        server = self.server
        with server.lock:
            server.headers.append(self.headers)
            response = server.respond(self.path, self.headers)
            server.running += 1
            server.most_at_once = max(server.most_at_once, server.running)
        time.sleep(response.delay)
        with server.lock:
            server.running = max(server.running - 1, 0)

        body = response.body.encode() if isinstance(response.body, str) else response.body
        length = {"Content-Length": len(body)} if isinstance(body, bytes) else {}
        headers = {name.replace("_", "-"): value for name, value in response.headers.items()}
        self.send_response(response.status)
        for name, value in (length | headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        for step in [body] if isinstance(body, bytes) else body:
            if isinstance(step, float):
                time.sleep(step)
            else:
                self.wfile.write(step)
