"""The page between asking for a change and making it."""

import re
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.models import CHANGE, LogEntry
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, reverse
from django.utils.translation import gettext_lazy as _

from access.errors import Refusal
from skills import proposals, shipped
from skills.admin.base import SkillsAdmin, require
from skills.advice import advice_on
from skills.diffs import differences
from skills.hooks import script
from skills.models import Skill, SkillQuerySet, SkillVersion
from skills.publish_check import Check, check, go_ahead

DIFFS_SHOWN = 20

# The page's title, its button, and what is said afterwards.
WORDS = {
    "publish": (_("Check before publishing"), _("Publish"), _("Published: %(names)s.")),
    "restore": (_("Check before restoring"), _("Restore"), _("Restored: %(names)s.")),
    "retire": (_("Check before retiring"), _("Retire"), _("Retired: %(names)s.")),
    "reinstate": (_("Check before bringing back"), _("Bring back"), _("Back in use: %(names)s.")),
    "threshold": (
        _("Check before changing the threshold"),
        _("Change the threshold"),
        _("The threshold is changed."),
    ),
}


def review_threshold(threshold: float | None) -> HttpResponse:
    query = {"threshold": "" if threshold is None else threshold}
    return redirect(reverse("admin:skills_skill_review", args=["threshold"], query=query))


def _proposal(request: HttpRequest, kind: str, ids: list[int]) -> proposals.Proposal:
    if kind == "threshold":
        try:
            threshold = forms.FloatField(required=False).clean(request.GET.get("threshold"))
        except forms.ValidationError as error:
            raise Refusal(error.messages[0]) from None
        return proposals.setting_threshold(threshold)
    if kind == "restore":
        return proposals.restoring(get_object_or_404(SkillVersion, pk__in=ids[:1]))
    propose = {
        "publish": proposals.publishing,
        "retire": proposals.retiring,
        "reinstate": proposals.reinstating,
    }
    return propose[kind](Skill.objects.filter(pk__in=ids))


def edits_in(proposal: proposals.Proposal) -> list[dict[str, Any]]:
    return [
        {
            "name": version.name,
            "differences": differences(version.skill.published, version, proposal.blobs),
        }
        for version in proposal.versions[:DIFFS_SHOWN]
    ]


class ReviewAdmin(SkillsAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("review/<slug:kind>/", self.review_view, "review"),
            self.route("remove-demo/", self.remove_demo_view, "remove_demo"),
            *super().get_urls(),
        ]

    def review_view(self, request: HttpRequest, kind: str) -> HttpResponse:
        if kind not in WORDS:
            raise Http404
        given = request.POST if request.method == "POST" else request.GET
        ids = [int(pk) for pk in re.findall(r"[0-9]{1,18}", given.get("ids", ""))]
        return self._review(request, kind, ids, is_answer=request.method == "POST")

    def _review(
        self, request: HttpRequest, kind: str, ids: list[int], *, is_answer: bool = False
    ) -> HttpResponse:
        # Someone who only writes drafts may read their check.
        may_read = kind == "publish" and not is_answer and self.has_change_permission(request)
        require(may_read or self.has_publish_permission(request))
        try:
            proposal = _proposal(request, kind, ids)
        except Refusal as refusal:
            messages.error(request, refusal.message)
            return self._back(kind, ids)
        if proposal.is_empty:
            messages.info(request, _("There is nothing to change."))
            return self._back(kind, ids)

        checked, seen = check(proposal), request.POST.get("seen", "")
        if kind == "restore" and not (seen or checked.broken):
            seen = checked.digest  # One click is enough when nothing breaks.
        if is_answer and seen and self._go_ahead(request, kind, checked, seen):
            return self._back(kind, ids)
        title, verb, _done = WORDS[kind]
        only = proposal.skills[0] if kind == "publish" and len(proposal.skills) == 1 else None
        return self.own_page(
            request,
            "skills/review",
            title=title,
            verb=verb,
            kind=kind,
            ids=",".join(map(str, ids)),
            check=checked,
            edits=edits_in(proposal) if kind in ("publish", "restore") else [],
            advice=advice_on(only, hook=script.source_of(only)) if only else {},
            back=self._back(kind, ids)["Location"],
        )

    def _go_ahead(self, request: HttpRequest, kind: str, checked: Check, seen: str) -> bool:
        try:
            self.make_change(request, checked, seen=seen, note=f"{kind.capitalize()}.")
        except Refusal as refusal:
            messages.error(request, refusal.message)
            return False
        names = [skill.name for skill in checked.proposal.skills]
        more = [f"+{len(names) - 5}"] if len(names) > 5 else []
        messages.success(request, WORDS[kind][2] % {"names": ", ".join(names[:5] + more)})
        return True

    def make_change(self, request: HttpRequest, checked: Check, *, seen: str, note: str) -> None:
        """Each skill's history says who accepted what."""
        user, accepted = request.user, "accepted" in request.POST
        go_ahead(checked, seen=seen, accepts_breakage=accepted, author=user.get_username())
        note = " ".join([note, *checked.losses[:10]])
        proposal = checked.proposal
        changed = [proposal.catalogue] if proposal.catalogue else proposal.skills
        LogEntry.objects.log_actions(user.pk, changed, CHANGE, note)  # type: ignore[arg-type]

    def _back(self, kind: str, ids: list[int]) -> HttpResponse:
        if kind == "threshold":
            return redirect("admin:skills_catalogue_changelist")
        skills = Skill.objects.filter(
            **{"versions__in" if kind == "restore" else "pk__in": ids[:1]}
        )
        if len(ids) == 1 and (skill := skills.first()):
            return redirect("admin:skills_skill_change", skill.pk)
        return redirect("admin:skills_skill_changelist")

    @admin.action(description=_("Publish the selected skills"), permissions=["publish"])
    def publish(self, request: HttpRequest, skills: SkillQuerySet) -> HttpResponse:
        return self._review(request, "publish", list(skills.values_list("pk", flat=True)))

    @admin.action(description=_("Retire the selected skills"), permissions=["publish"])
    def retire(self, request: HttpRequest, skills: SkillQuerySet) -> HttpResponse:
        return self._review(request, "retire", list(skills.values_list("pk", flat=True)))

    @admin.action(description=_("Bring the selected skills back"), permissions=["publish"])
    def reinstate(self, request: HttpRequest, skills: SkillQuerySet) -> HttpResponse:
        return self._review(request, "reinstate", list(skills.values_list("pk", flat=True)))

    def remove_demo_view(self, request: HttpRequest) -> HttpResponse:
        require(self.has_publish_permission(request))
        if request.method == "POST":
            shipped.remove_demo()
            messages.success(request, _("The demo is removed."))
            return redirect("admin:skills_skill_changelist")
        skills, questions = shipped.demo_in_use()
        title = _("Remove the demo")
        return self.own_page(
            request, "skills/remove_demo", title=title, skills=skills, questions=questions
        )
