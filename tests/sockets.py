"""A client of /ws/."""

import json
from contextlib import ExitStack

import pytest
from websockets.sync.client import connect

from tests.site import KEY


class Peer:
    def __init__(self, connection):
        self.connection, self.unread = connection, []
        first = self.receive()
        self.sid = first["data"]["sid"]
        assert first == {"event": "connect", "data": {"sid": self.sid}}

    def receive(self):
        return json.loads(self.connection.recv(timeout=20))

    def call(self, event, **data):
        """The answer to this message. Turns' frames that come meanwhile are kept."""
        self.connection.send(json.dumps({"event": event, "data": data, "id": 1}))
        while (frame := self.receive()).get("id") != 1 or frame["event"] not in ("ack", "error"):
            self.unread.append(frame)
        return frame

    def until(self, event="result"):
        frames = []
        while not frames or frames[-1]["event"] != event:
            frames.append(self.unread.pop(0) if self.unread else self.receive())
        return frames

    def text(self):
        return "".join(frame["data"] for frame in self.until() if frame["event"] == "token")

    def heard_nothing(self):
        self.call("leave", chatId="none")
        return self.unread == []


@pytest.fixture
def dial():
    with ExitStack() as stack:

        def dial(web, key=KEY, login=None, origin=None, path="/ws/", **options):
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            if login:
                headers = {"Cookie": f"sessionid={login.cookies['sessionid'].value}"}
            options |= {"additional_headers": headers, "origin": origin or web.url, "proxy": None}
            return Peer(stack.enter_context(connect(f"ws{web.url[4:]}{path}", **options)))

        yield dial
