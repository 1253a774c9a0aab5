"""The two pages, and the parts that their scripts fetch. Changes go through REST and the socket."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _

from access.admin_masking import VIEW_NUMBERS
from access.caller import checked_id
from access.errors import Refusal
from access.keys import staff_caller
from agents.models import DEFAULT_AGENT, Agent
from agents.push.admission import CHAT, DRAFTS, WATCH
from agents.push.summaries import Summary
from agents.wires.http import json_response
from desk.chat import details, examples, sidebar, turns
from desk.chat.guards import page, part
from desk.chat.strings import for_scripts
from history import disclosures, sessions
from history.models import Disclosure, Session, Turn

# Watching is not reading the archive, which takes the admin's permission.
WATCHABLE_FOR = timedelta(hours=1)
RECENT_TURNS = 100


def _own_sessions(request: HttpRequest) -> QuerySet[Session]:
    return sessions.within_reach(staff_caller(request.user))


def _number(request: HttpRequest, name: str) -> int | None:
    given = request.GET.get(name, "")
    if given and not (given.isdecimal() and len(given) < 10):
        raise Refusal(_("%(name)s must be a whole number.") % {"name": name})
    return int(given) if given else None


def _thread(request: HttpRequest, own: QuerySet[Session]) -> dict[str, Any]:
    session = own.filter(external_id=checked_id(request.GET.get("chat", "")) or "").first()
    return turns.thread(session, before=_number(request, "before")) if session else {}


@page(CHAT)
def chat_page(request: HttpRequest) -> HttpResponse:
    own, wants_drafts = _own_sessions(request), request.GET.get("drafts") == "1"
    try:
        thread = _thread(request, own)
    except Refusal:
        return redirect("chat:page")
    agents = sorted(Agent.objects.all(), key=lambda agent: agent.name != DEFAULT_AGENT)
    context = {
        **thread,
        **sidebar.listing(own),
        "agents": [(agent.name, examples.can_answer(agent)) for agent in agents],
        "wants_drafts": wants_drafts,
        "drafts": wants_drafts and request.user.has_perm(DRAFTS),
        "max_upload_bytes": settings.MAX_UPLOAD_BYTES,
        "strings": for_scripts(),
    }
    return render(request, "chat/chat.html", context)


@page(WATCH)
def live_page(request: HttpRequest) -> HttpResponse:
    return render(request, "chat/live.html", {"strings": for_scripts()})


@part(CHAT)
def session_list(request: HttpRequest) -> HttpResponse:
    search, count = request.GET.get("search", ""), _number(request, "count")
    context = sidebar.listing(_own_sessions(request), search, count or sidebar.AT_FIRST)
    return render(request, "chat/sessions.html", context)


@part(CHAT)
def welcome(request: HttpRequest) -> HttpResponse:
    agent = get_object_or_404(Agent, name=checked_id(request.GET.get("agent", "")) or "")
    return render(request, "chat/welcome.html", examples.welcome(agent))


@part(CHAT)
def turn_list(request: HttpRequest) -> HttpResponse:
    return render(request, "chat/turns.html", _thread(request, _own_sessions(request)))


def _watchable() -> Q:
    return Q(updated_at__gte=timezone.now() - WATCHABLE_FOR)


def _turn_for(request: HttpRequest, pk: int) -> tuple[Turn, turns.Reader]:
    user, wanted = request.user, turns.with_relations(Turn.objects.filter(pk=pk))
    if user.has_perm(CHAT) and (own := wanted.filter(session__in=_own_sessions(request)).first()):
        return own, turns.Reader(may_act="watching" not in request.GET)
    if not user.has_perm("history.view_turn"):
        wanted = wanted.filter(_watchable())
    if user.has_perm(WATCH) and (watched := wanted.first()):
        if user.has_perm(VIEW_NUMBERS):
            disclosures.record(user, Disclosure.Kind.VIEW, Turn, [pk])
        return watched, turns.Reader(may_act=False, sees_numbers=user.has_perm(VIEW_NUMBERS))
    raise Refusal(_("This turn has been erased, or is too old to watch."), status=404)


def _shown_to(reader: turns.Reader, response: HttpResponse) -> HttpResponse:
    response.content = reader.sees(response.content.decode())
    return response


@part(CHAT, WATCH)
def one_turn(request: HttpRequest, pk: int) -> HttpResponse:
    turn, reader = _turn_for(request, pk)
    [context] = turns.drawn([turn], reader)
    return _shown_to(reader, render(request, "chat/turn.html", {"shown": context}))


@part(CHAT, WATCH)
def turn_details(request: HttpRequest, pk: int) -> HttpResponse:
    turn, reader = _turn_for(request, pk)
    return _shown_to(reader, render(request, "chat/details.html", details.of(turn, reader)))


@part(WATCH)
def recent_turns(request: HttpRequest) -> HttpResponse:
    """In the shape of the socket's `live` events."""
    latest = Turn.objects.order_by("-pk").values_list("pk", flat=True)[:RECENT_TURNS]
    recent = Turn.objects.filter(_watchable(), pk__in=list(latest))
    response = json_response({"turns": Summary.of_stored(recent)})
    return _shown_to(turns.Reader(sees_numbers=request.user.has_perm(VIEW_NUMBERS)), response)
