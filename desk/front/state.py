"""How each part is doing, from what is stored: the page waits on no other server."""

from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Count, Q
from django.urls import reverse
from django.utils import timezone
from django.utils.timesince import timesince
from django.utils.translation import gettext as _

from access.keys import STAFF_CLIENT
from access.models import Client
from agents.llm.endpoint import default_endpoint
from agents.models import Agent
from desk.models import Heartbeat
from history.models import Session, Step, StepKind, Turn
from mcpbridge.models import McpServer
from skills.models import Skill
from skills.routing import router

STEPS_READ = 500
WORKER_SILENCE = timedelta(seconds=90)


class Part(NamedTuple):
    name: str
    tone: str
    state: str
    detail: str
    page: str = ""
    permission: str = ""


def _models_in_use() -> list[str]:
    chosen = Agent.objects.exclude(chat_model=None).values_list("chat_model__name", flat=True)
    default = default_endpoint()
    return list(dict.fromkeys([*([default.label] if default else []), *chosen]))


def parts() -> list[Part]:
    return [
        Part(_("Language model"), *_model(), "agents_chatmodel", "agents.view_chatmodel"),
        Part(_("Skill index"), *_index(), "skills_skill", "skills.view_skill"),
        Part(_("Background worker"), *_worker()),
        Part(_("MCP servers"), *_servers(), "mcpbridge_mcpserver", "mcpbridge.view_mcpserver"),
    ]


def _model() -> tuple[str, str, str]:
    if not (names := ", ".join(_models_in_use())):
        return "warning", _("Not set up"), _("Skills answer from their reply templates only.")
    recent = Step.objects.order_by("-pk").values("pk")[:STEPS_READ]
    calls = Step.objects.filter(pk__in=recent, kind=StepKind.MODEL)
    last = calls.values_list("name", "data__error__kind").last()
    if last is None:
        return "", _("Not called lately"), names
    if last[1]:
        return "danger", _("The last call failed"), f"{last[0]}: {last[1]}"
    return "good", _("Answering"), names


def _index() -> tuple[str, str, str]:
    state, waiting = router.state(), Skill.objects.awaiting_index().count()
    detail = _("Skills in the index: %(count)s") % {"count": state.skills}
    if state.mode == "building" or waiting or state.embedding == "indexing":
        return "warning", _("Being indexed"), detail
    if state.mode == "hybrid":
        return "good", _("Up to date"), detail
    why = {
        "downloading": _(
            "The embedding model is downloading. Until then, routing uses words only."
        ),
        "unavailable": _("The embedding model cannot be had, so routing uses words only."),
    }.get(state.embedding)
    return "warning" if why else "good", _("By words only"), why or detail


def _worker() -> tuple[str, str, str]:
    beat = Heartbeat.objects.values_list("at", flat=True).first()
    if beat and timezone.now() - beat < WORKER_SILENCE:
        return "good", _("Working"), "Celery" if settings.REDIS_URL else _("Inside the web server")
    state = _("Silent for %(time)s") % {"time": timesince(beat)} if beat else _("Never seen")
    return (
        "danger",
        state,
        _("Published skills are not indexed until Celery's worker and beat run."),
    )


def _servers() -> tuple[str, str, str]:
    tools = Count("tools", filter=Q(tools__offered=True))
    servers = list(McpServer.objects.filter(enabled=True).annotate(offered=tools))
    if not servers:
        return "", _("None connected"), _("Connect one to give skills its tools.")
    if failing := [server.name for server in servers if server.error]:
        return "danger", _("Not answering"), ", ".join(failing)
    return "good", _("Answering"), ", ".join(f"{s.name} ({s.offered})" for s in servers)


class SetUpStep(NamedTuple):
    title: str
    how: str
    url: str
    permission: str
    is_done: bool


def set_up_steps() -> list[SetUpStep]:
    """In the order in which a new installation should take them."""
    others = list(Client.objects.exclude(name=STAFF_CLIENT).values_list("pk", flat=True))
    called = Session.objects.filter(client__in=others).order_by("client", "external_id")
    return [
        SetUpStep(
            _("Ask a first question"),
            _("Chat as a customer would, and see which skill answers."),
            "/",
            "history.chat",
            Turn.objects.exists(),
        ),
        SetUpStep(
            _("Connect a language model"),
            _("Add a chat model, then choose it on an agent's page."),
            reverse("admin:agents_chatmodel_add"),
            "agents.add_chatmodel",
            bool(_models_in_use()),
        ),
        SetUpStep(
            _("Publish a skill of your own"),
            _("Write one, or import a spreadsheet of them."),
            reverse("admin:skills_skill_changelist"),
            "skills.add_skill",
            Skill.objects.live().filter(origin="").exists(),
        ),
        SetUpStep(
            _("Connect GenOS or another client"),
            _("Give it an API key. Each agent has a ready-made step for GenOS."),
            reverse("admin:access_apikey_changelist"),
            "access.add_apikey",
            bool(called.values_list("client")[:1]),
        ),
        SetUpStep(
            _("Add your colleagues"),
            _("Put each in a group: curator, operator, auditor or administrator."),
            reverse("admin:auth_user_add"),
            "auth.add_user",
            User.objects.filter(is_staff=True)[1:2].exists(),
        ),
    ]
