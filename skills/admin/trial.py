"""Pages that ask the router: Try it, and the skills that it confuses."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextInputWidget

from access.errors import Refusal
from skills import teaching
from skills.admin.base import SkillsAdmin, require
from skills.admin.picker import skill_picker
from skills.confusion import confused_pairs
from skills.models import Skill
from skills.routing import router

PAIRS_SHOWN = 50


class MessageForm(forms.Form):
    q = forms.CharField(
        max_length=settings.MAX_QUESTION_CHARS,
        widget=UnfoldAdminTextInputWidget(
            {"placeholder": _("Type what a customer might write"), "autofocus": True}
        ),
    )


class TeachForm(forms.Form):
    skill = skill_picker(label=_("Which skill should take it?"))


class TrialAdmin(SkillsAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("try/", self.try_view, "try"),
            self.route("confusion/", self.confusion_view, "confusion"),
            *super().get_urls(),
        ]

    def try_view(self, request: HttpRequest) -> HttpResponse:
        require(self.has_view_permission(request))
        form = MessageForm(request.GET if request.GET.get("q") else None)
        if not form.is_valid():
            return self.own_page(request, "skills/try", title=_("Try it"), form=form)
        message = form.cleaned_data["q"]
        if request.method == "POST":
            self._teach(request, message)
            return redirect(request.get_full_path())
        published, drafted = router.search(message), router.search(message, drafts=True)
        return self.own_page(
            request,
            "skills/try",
            title=_("Try it"),
            form=form,
            message=message,
            published=published,
            drafted=drafted,
            edited={skill.name for skill in Skill.objects.edited()},
            teach=TeachForm(initial={"skill": drafted.claimed}),
        )

    def _teach(self, request: HttpRequest, message: str) -> None:
        as_example, form = "_example" in request.POST, TeachForm(request.POST)
        needed = ["change_skill"] if as_example else ["add_savedquestion", "change_savedquestion"]
        require(request.user.has_perms([f"skills.{codename}" for codename in needed]))
        try:
            if not form.is_valid() or (as_example and not form.cleaned_data["skill"]):
                raise Refusal(str(_("Choose a skill first.")))
            skill = form.cleaned_data["skill"]
            if not as_example:
                teaching.save_question(message, skill)
                messages.success(request, _("It is saved as a test question."))
            elif teaching.add_example(message, skill, author=request.user.get_username()):
                self.log_change(request, skill, "Added an example.")
                done = _("It is now an example in the draft of %(name)s.")
                messages.success(request, done % {"name": skill.name})
        except Refusal as refusal:
            messages.error(request, refusal.message)

    def confusion_view(self, request: HttpRequest) -> HttpResponse:
        require(self.has_view_permission(request))
        # The page comes at once and then asks for its report, which takes seconds.
        pairs = confused_pairs()[:PAIRS_SHOWN] if "report" in request.GET else None
        return self.own_page(request, "skills/confusion", title=_("Confused skills"), pairs=pairs)
