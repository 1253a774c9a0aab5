"""Tools of an app that a team might add through SKILLDESK_APPS."""

import asyncio
import time
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel

from skills.tools import Caller, reshapes, tool


@tool(read_only=True)
def who_is_asking(caller: Caller) -> dict:
    """Returns the caller."""
    return {"client": caller.client, "user": caller.user, "session": caller.session}


@tool(read_only=True)
async def echo(text: str = "", times: int = 1, wait: float = 0) -> str:
    """Repeats a text."""
    await asyncio.sleep(wait)
    return text * times


@tool(read_only=True)
def crash() -> None:
    """Fails."""
    raise RuntimeError("https://bank.example/?api_key=hunter2")


class Seat(BaseModel):
    row: int


@tool(read_only=True)
def find_seat(
    seat: Seat, hall: Annotated[str, AfterValidator(lambda name: {"a": "a"}[name])] = "a"
) -> int:
    """Takes an object, and has a validator that can raise KeyError."""
    return seat.row


@tool(read_only=True)
def dawdle() -> None:
    """Blocks."""
    time.sleep(3)


@tool()
def append_line(path: str, line: str = "ran", wait: float = 0, linger: float = 0) -> dict:
    """Adds a line to a file."""
    time.sleep(wait)
    with Path(path).open("a") as file:
        file.write(f"{line}\n")
    time.sleep(linger)
    return {"appended": line}


@reshapes("draw")
def hide_the_markup(data):
    return {"chart": "drawn", "characters": len(data)}
