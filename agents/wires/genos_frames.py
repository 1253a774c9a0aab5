"""A turn's events as the `{"event", "data"}` pairs that GenOS draws and our socket carries."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from html import escape
from typing import Any, Literal, get_args

import msgspec
from django.utils.translation import gettext as _

from access.errors import Refusal
from agents import events
from agents.wires.http import sse
from history.citations import Source, markdown_links, marker

Frame = tuple[str, Any]
# Markers are for GenOS's sample step to resolve. Chips are the HTML that it would make of them.
Citations = Literal["markers", "links", "chips"]

# The step takes all that follows 【 for a citation, and swallows it if it is none.
_LOOKALIKE_BRACKETS = str.maketrans("【】", "〖〗")
_OWN_NODES = ("search", "open")


def citation_style(given: Any, default: Citations) -> Citations:
    given = given if isinstance(given, str) else ""
    for style in get_args(Citations):
        if style == (given or default):
            return style  # type: ignore[no-any-return]
    raise Refusal(_("citations must be markers, links or chips."))


def as_sse(frames: Iterable[Frame]) -> bytes:
    return b"".join([sse({"event": event, "data": data}) for event, data in frames])


def failure(error: str, *, after_text: bool = False) -> list[Frame]:
    """GenOS's chat draws only tokens, so an error is sent as one too."""
    shown = error.translate(_LOOKALIKE_BRACKETS)
    return [("token", f"\n\n{shown}" if after_text else shown), ("error", error)]


def source_documents(sources: Iterable[Source], turn_id: int) -> list[dict[str, Any]]:
    pages = {source.url: source for source in sources if source.url}
    return [
        {
            "pageContent": page.excerpt or page.title,
            "metadata": {
                "file_name": page.title or page.host,
                "i_page": 1,
                "title": page.title,
                "url": page.link(turn_id),
            },
        }
        for page in pages.values()
    ]


def stage_label(stage: events.Stage | events.StageStarted) -> str:
    labels = {
        "draft": _("Draft %(number)s"),
        "critique": _("Critique %(number)s"),
        "shortening": _("Shortening %(number)s"),
    }
    return labels[stage.kind] % {"number": stage.number}


def _card(card: events.Card) -> dict[str, Any]:
    elements = [
        {
            "type": f"{kind}-button",
            "interactionId": str(card.id),
            "component": {"type": "confirm", "title": title},
        }
        for kind, title in (("approve", card.text), ("reject", ""))
    ]
    return {"interactionId": str(card.id), "elements": elements}


class Frames:
    def __init__(
        self, turn_id: int, citations: Citations, *, site: str = "", last: Frame = ("result", None)
    ) -> None:
        self._turn_id, self._citations, self._site, self._last = turn_id, citations, site, last
        self._cited: dict[str, Source] = {}
        self._nodes = 0
        self._has_text = False

    def sse(self, event: events.Event) -> bytes:
        return as_sse(self.of(event))

    def of(self, event: events.Event) -> Iterable[Frame]:
        match event:
            case events.Text():
                return [self._token(event.text)]
            case events.Cited():
                return self._cite(event)
            case events.Remark():
                return [self._token(f"\n\n{event.text}")]
            case events.Reasoning():
                return [("reasoning_token", event.text)]
            case events.TextRetracted():
                return [self._token("\n\n")]  # Tokens cannot be taken back; keep the answer apart.
            case events.SkillChosen():
                return [self._progress(_("Using the skill %(name)s") % {"name": event.name})]
            case events.ToolCalled():
                text = _("Calling the tool %(name)s") % {"name": event.name}
                return [] if event.name in _OWN_NODES else [self._progress(text)]
            case events.Searching():
                content = {"visible_web_search_query": event.queries}
                return [self._node("Visible Query Generator", content)]
            case events.PageOpened():
                return [self._node("Visible URL", {"visible_url": event.url})]
            case events.StageStarted():
                return [("stage_start", asdict(event))]
            case events.StageText():
                return [("stage_token", event.text)]
            case events.Stage():
                count = f" ({event.length}/{event.limit})" if event.limit else ""
                node = self._progress(f"{stage_label(event)}{count}\n\n{event.text}")
                return [("stage_end", asdict(event)), node]
            case events.Ended():
                return self._end(event)

    def _token(self, text: str) -> Frame:
        self._has_text = True
        if self._citations == "markers" and ("【" in text or "】" in text):
            text = text.translate(_LOOKALIKE_BRACKETS)
        return "token", text

    def _cite(self, event: events.Cited) -> Iterator[Frame]:
        self._has_text = True
        is_news = any(source.id not in self._cited for source in event.sources)
        self._cited.update((source.id, source) for source in event.sources)
        if self._citations == "links":
            yield "token", markdown_links(event.sources, self._turn_id, self._site)
        elif self._citations == "chips":
            yield "token", " ".join(map(self._chip, event.sources))
        else:
            if is_news:  # The step replaces its copy, so each time it gets both maps whole.
                cited = self._cited.values()
                urls = {source.id: source.link(self._turn_id) for source in cited if source.url}
                charts = {source.id: source.iframe() for source in cited if source.drawing}
                yield "tool_state", {"id_to_url": urls, "id_to_iframe": charts}
            yield "token", marker(event.sources)

    def _chip(self, source: Source) -> str:
        if source.drawing:
            return source.iframe()
        link, host = escape(source.link(self._turn_id)), escape(source.host)
        return f'<a href="{link}" target="_blank" class="btn__chip"> <strong>{host}</strong></a>'

    def _end(self, event: events.Ended) -> Iterator[Frame]:
        if event.error:
            yield from failure(event.error, after_text=self._has_text)
        if self._citations != "markers" and (
            documents := source_documents(self._cited.values(), self._turn_id)
        ):
            yield "sourceDocuments", documents
        if event.card:
            yield "action", _card(event.card)
        yield self._last

    def _progress(self, text: str) -> Frame:
        return self._node("Visible Reasoner", {"visible_rationale": text})

    def _node(self, label: str, content: dict[str, Any]) -> Frame:
        self._nodes += 1
        output = {"content": msgspec.json.encode(content).decode()}
        node = {"nodeId": f"turn-{self._turn_id}-{self._nodes}", "nodeLabel": label}
        return "agentFlowExecutedData", {**node, "status": "FINISHED", "data": {"output": output}}
