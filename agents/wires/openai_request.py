"""A chat completion request, read into an Ask."""

import binascii
from base64 import b64decode
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import msgspec
from django.conf import settings
from django.utils.translation import gettext as _

from access.errors import Refusal
from agents.ask import Ask
from agents.models import DEFAULT_AGENT
from history.uploads import File, too_many
from history.window import Exchange, fit_window

MOST_EXCHANGES = 1000
MOST_CHARS = 1_000_000


class _File(msgspec.Struct):
    filename: str = "file"
    file_data: str = ""


class _Part(msgspec.Struct):
    type: str
    text: str = ""
    file: _File | None = None


class _Message(msgspec.Struct):
    role: str
    content: str | list[_Part] | None = None

    @property
    def parts(self) -> list[_Part]:
        return (
            [_Part("text", self.content)] if isinstance(self.content, str) else self.content or []
        )

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if part.text)


class _StreamOptions(msgspec.Struct):
    include_usage: bool | None = None


class Completion(msgspec.Struct):
    messages: list[_Message]
    model: str | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    n: int | None = None
    user: str | None = None
    session_id: str | None = None
    chatId: str | None = None
    metadata: dict[str, Any] | None = None


def _window(messages: Sequence[_Message]) -> tuple[list[Exchange], str]:
    """Providers want roles to alternate, so a run of one role's messages becomes one."""
    spoken = [m for m in messages if m.role == "user" or (m.role == "assistant" and m.text)]
    runs = [
        "\n\n".join(message.text for message in run)
        for _role, run in groupby(spoken, lambda message: message.role)
    ]
    *earlier, question = runs
    if len(earlier) % 2:  # It opens with the assistant's greeting.
        earlier.insert(0, "")
    exchanges = list(map(Exchange, earlier[::2], earlier[1::2]))
    return fit_window(exchanges[-MOST_EXCHANGES:], chars=MOST_CHARS), question


async def _files(messages: Sequence[_Message]) -> list[File]:
    if unknown := {part.type for part in messages[-1].parts} - {"text", "file"}:
        message = _("Messages can hold text and files, but not %(kind)s.")
        raise Refusal(message % {"kind": min(unknown)[:50]})
    given = [part.file for message in messages for part in message.parts if part.file]
    if len(given) > settings.MAX_UPLOADS_A_TURN:
        raise too_many()
    files = []
    for file in given:
        try:
            data = b64decode(file.file_data.rpartition(",")[2])
        except (binascii.Error, ValueError):
            data = b""
        if not data:
            raise Refusal(_("Send a file's content in file_data, as base64."))
        files.append(await File.of_bytes(file.filename, data))
    return files


async def as_ask(completion: Completion, *, has_session: bool) -> Ask:
    messages = completion.messages
    if not messages or messages[-1].role != "user":
        raise Refusal(_("The last message must be the user's."))
    if completion.n not in (None, 1):
        raise Refusal(_("n must be 1."))
    window, question = _window(messages)
    return Ask(
        agent=completion.model or DEFAULT_AGENT,
        question=question,
        files=await _files(messages),
        window=window,
        instructions="\n\n".join(m.text for m in messages if m.role in ("system", "developer")),
        can_confirm=has_session,
    )
