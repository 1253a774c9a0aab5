"""What the pages ask of the socket besides turns: HTML for a turn that is still streaming.

Rendering here keeps one Markdown parser, with one idea of what is safe, for live and stored text.
"""

import asyncio
from collections.abc import Callable
from typing import Annotated, TypeVar

import msgspec
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from access.db import in_database
from access.errors import Refusal
from agents.events import Stage
from agents.push.admission import CHAT, WATCH
from agents.push.socket import Socket
from agents.runner import running_turn
from agents.wires.http import decoded
from desk.chat import stages
from desk.chat.answers import answer_html
from history.citations import Source
from history.models import Turn

T = TypeVar("T")

LONGEST_MESSAGE = 256 * 1024
SHORT_MESSAGE = 2048  # Longer ones are rendered off the event loop.

Text = Annotated[str, msgspec.Meta(max_length=20_000)]


class _Markdown(msgspec.Struct):
    """Some blocks of an answer, with what `tool_state` said of the sources that they cite."""

    text: Text
    turn: int = 0
    urls: dict[str, str] = {}
    charts: list[str] = []


class _Stage(msgspec.Struct):
    stage: Stage
    previous: Text = ""


class PageSocket(Socket):
    async def on_ping(self, data: bytes) -> None:
        """A page cannot see the protocol's own pings, so it would not notice a dead line."""

    async def on_markdown(self, data: bytes) -> str:
        asked = self._for_staff(data, _Markdown)
        may_see_charts = self._may_sign_for(asked.turn)
        sources = {key: Source(key, "", url) for key, url in asked.urls.items()}
        known = await _sources_of(asked.turn) if asked.charts and may_see_charts else {}
        for key in asked.charts:
            # Until another process's turn has stored its chart, the page gets a link to it.
            sources[key] = known.get(key) or Source(key, "", drawing="to come")
        return await _rendered(
            data, lambda: answer_html(asked.text, sources, asked.turn, with_charts=may_see_charts)
        )

    async def on_stage(self, data: bytes) -> str:
        asked = self._for_staff(data, _Stage)
        return await _rendered(
            data,
            lambda: render_to_string("chat/stage.html", stages.card(asked.stage, asked.previous)),
        )

    def _for_staff(self, data: bytes, shape: type[T]) -> T:
        self.visitor.require(CHAT if CHAT in self.visitor.permissions else WATCH)
        if len(data) > LONGEST_MESSAGE:
            message = _("At most %(limit)s bytes are rendered at once.")
            raise Refusal(message % {"limit": LONGEST_MESSAGE}, status=413)
        return decoded(data, shape)

    def _may_sign_for(self, turn: int) -> bool:
        """A chart's link opens it for anyone, so it is only for who reads that turn unmasked."""
        address, own = self.sent_turn(turn), self.visitor.caller
        if address is None:
            return False
        is_theirs = (address.client_id, address.user) == (own.client_id, own.user)
        return is_theirs or self.visitor.sees_numbers


async def _sources_of(turn_id: int) -> dict[str, Source]:
    if running := running_turn(turn_id):
        return running.cited
    stored = await in_database(Turn.objects.filter(pk=turn_id).only("sources").first)
    return stored.cited if stored else {}


async def _rendered(data: bytes, render: Callable[[], str]) -> str:
    html = render() if len(data) <= SHORT_MESSAGE else await asyncio.to_thread(render)
    return html[:]  # A plain string: the JSON encoder refuses Django's subclass.
