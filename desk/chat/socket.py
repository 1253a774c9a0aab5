"""What the pages ask of the socket besides turns: HTML for a turn that is still streaming.

Rendering here keeps one Markdown parser, with one idea of what is safe, for live and stored text.
"""

import asyncio
import re
from collections.abc import Callable
from html import unescape
from typing import Annotated, TypeVar

import msgspec
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from access.admin_tools import VIEW_NUMBERS
from access.errors import Refusal
from agents.events import Stage
from agents.push.socket import CHAT, WATCH, Socket
from agents.wires.http import decoded
from desk.chat import stages
from desk.chat.answers import answer_html
from history.citations import Source

T = TypeVar("T")

LONGEST_MESSAGE = 256 * 1024
SHORT_MESSAGE = 2048  # Longer ones are rendered off the event loop.

Text = Annotated[str, msgspec.Meta(max_length=20_000)]

_OUR_CHART = re.compile(r'<iframe sandbox title="([^"]*)" [^>]*?(&lt;svg.*)')


class _Markdown(msgspec.Struct):
    """Some blocks of an answer, with what `tool_state` said of the sources that they cite."""

    text: Text
    turn: int = 0
    urls: dict[str, str] = {}
    charts: dict[str, str] = {}

    def sources(self) -> dict[str, Source]:
        found = {key: Source(key, "", url) for key, url in self.urls.items()}
        for key, iframe in self.charts.items():
            ours = _OUR_CHART.match(iframe)
            title, drawing = map(unescape, ours.groups()) if ours else ("", iframe)
            found[key] = Source(key, title, drawing=drawing)
        return found


class _Stage(msgspec.Struct):
    stage: Stage
    previous: Text = ""


class PageSocket(Socket):
    async def on_ping(self, data: bytes) -> None:
        """A page cannot see the protocol's own pings, so it would not notice a dead line."""

    async def on_markdown(self, data: bytes) -> str:
        asked = self._for_staff(data, _Markdown)
        charts = self._may_sign_for(asked.turn)
        return await _rendered(
            data, lambda: answer_html(asked.text, asked.sources(), asked.turn, with_charts=charts)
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
        if turn not in self._following:
            return False
        address, own = self._following[turn][0], self.visitor.caller
        is_theirs = (address.client_id, address.user) == (own.client_id, own.user)
        return is_theirs or VIEW_NUMBERS in self.visitor.permissions


async def _rendered(data: bytes, render: Callable[[], str]) -> str:
    html = render() if len(data) <= SHORT_MESSAGE else await asyncio.to_thread(render)
    return html[:]  # A plain string: the JSON encoder refuses Django's subclass.
