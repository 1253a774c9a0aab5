"""A turn's lines, for staff who may not see personal numbers."""

import re
from collections.abc import AsyncIterator

import msgspec

from access.personal import mask
from agents.push.broadcast import STREAMED
from agents.wires.http import json_line

_MAY_GO_ON = re.compile(r"\+?\d[\d\s()\-.‐-―−－]*\Z")
_LONGEST_HELD = 200


async def masked(lines: AsyncIterator[str]) -> AsyncIterator[str]:
    """A number can be split over tokens, so digits wait for what follows them."""
    held: dict[str, str] | None = None
    async for line in lines:
        frame = msgspec.json.decode(line)
        if held and held["event"] == frame["event"]:
            frame["data"] = held["data"] + frame["data"]
        elif held:
            yield mask(json_line(held).decode())
        held = None
        if frame["event"] in STREAMED:
            text = frame["data"]
            if tail := _MAY_GO_ON.search(text, max(0, len(text) - _LONGEST_HELD)):
                held, frame["data"] = {**frame, "data": tail[0]}, text[: tail.start()]
        if frame["data"] != "":
            yield mask(json_line(frame).decode())
