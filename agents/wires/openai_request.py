"""A chat completion request, read into an Ask."""

from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import groupby
from typing import Any

import msgspec
from django.conf import settings
from django.utils.translation import gettext as _

from access.caller import Caller
from access.db import in_database
from access.errors import Refusal
from agents.ask import Ask
from agents.models import DEFAULT_AGENT
from history import sessions
from history.models import Upload
from history.uploads import File, too_many
from history.window import Exchange, fit_window

MOST_EXCHANGES = 1000
MOST_CHARS = 1_000_000
INSTRUCTING = ("system", "developer")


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


def _digests_in(caller: Caller) -> set[str]:
    found = sessions.find(caller) if caller.session else None
    known = Upload.objects.accepted().filter(session=found[0] if found else 0)
    return set(known.values_list("digest", flat=True))


def _content(file: _File) -> bytes:
    with suppress(ValueError):
        if data := b64decode(file.file_data.rpartition(",")[2]):
            return data
    raise Refusal(_("Send a file's content in file_data, as base64."))


async def _files(messages: Sequence[_Message], caller: Caller) -> list[File]:
    """The last message's, and as many earlier ones as a turn takes that the session lacks."""
    if unknown := {part.type for part in messages[-1].parts} - {"text", "file"}:
        message = _("Messages can hold text and files, but not %(kind)s.")
        raise Refusal(message % {"kind": min(unknown)[:50]})
    last = [(p.file.filename, _content(p.file)) for p in messages[-1].parts if p.file]
    if len(last) > settings.MAX_UPLOADS_A_TURN:
        raise too_many()
    earlier = [
        (p.file.filename, _content(p.file)) for m in messages[:-1] for p in m.parts if p.file
    ]
    if earlier:
        known = await in_database(_digests_in, caller)
        earlier = [(name, data) for name, data in earlier if sha256(data).hexdigest() not in known]
    chosen = [*earlier, *last][-settings.MAX_UPLOADS_A_TURN :]
    return [await File.of_bytes(name, data) for name, data in chosen]


async def as_ask(completion: Completion, caller: Caller) -> Ask:
    messages = [m for m in completion.messages if m.role not in INSTRUCTING]
    if not messages or messages[-1].role != "user":
        raise Refusal(_("The last message must be the user's."))
    if completion.n not in (None, 1):
        raise Refusal(_("n must be 1."))
    window, question = _window(messages)
    return Ask(
        agent=completion.model or DEFAULT_AGENT,
        question=question,
        files=await _files(messages, caller),
        window=window,
        instructions="\n\n".join(m.text for m in completion.messages if m.role in INSTRUCTING),
        can_confirm=caller.session is not None,
    )
