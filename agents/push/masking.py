"""A turn's lines, for staff who may not see personal numbers."""

from collections.abc import AsyncIterator

import msgspec

from access.personal import mask, unfinished_number
from agents.push.broadcast import STREAMED
from agents.wires.http import json_line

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
            if (end := unfinished_number(text, within=_LONGEST_HELD)) < len(text):
                held, frame["data"] = {**frame, "data": text[end:]}, text[:end]
        if frame["data"] != "":
            yield mask(json_line(frame).decode())
