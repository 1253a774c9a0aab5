from urllib.parse import urlencode

from django import forms
from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from access.admin_tools import ModelAdmin
from access.errors import Refusal
from access.personal import mask
from desk.inbox import groups
from desk.models import InboxItem, Reason
from history import filing
from history.models import Turn
from skills import teaching
from skills.admin.base import require
from skills.admin.picker import skill_picker
from skills.models import MAX_QUESTION_LENGTH, Skill
from skills.routing import router

GROUPS_A_PAGE = 25
MESSAGES_SHOWN = 30
SUGGESTED = 4
LONGEST_QUERY = 12_000  # bytes. Twisted takes 16 KB of request line and headers.
NEEDS = {
    "example": ["skills.change_skill"],
    "question": ["skills.add_savedquestion", "skills.change_savedquestion"],
    "skill": ["skills.add_skill"],
    "done": [],
    "undo": [],
}


class Keys(forms.TypedMultipleChoiceField):
    def __init__(self) -> None:
        super().__init__(coerce=int, required=False)

    def valid_value(self, value: str) -> bool:
        return value.isdecimal() and len(value) < 19


class View(forms.Form):
    """Which part of the inbox is meant. `upto` keeps it as it was seen, whatever arrives since."""

    reason = forms.ChoiceField(choices=Reason.choices, required=False)
    done = forms.BooleanField(required=False)
    newest = forms.BooleanField(required=False)
    upto = forms.IntegerField(min_value=1, max_value=2**63 - 1, required=False)

    def __init__(self, data: QueryDict) -> None:
        super().__init__(data)
        self.full_clean()  # What is not valid is left out.

    def items(self, *, is_done: bool) -> QuerySet[InboxItem]:
        given = self.cleaned_data
        items = groups.items(is_done=is_done, reason=given.get("reason", ""))
        return items.filter(pk__lte=given["upto"]) if given.get("upto") else items

    def list_url(self) -> str:
        kept = {name: value for name, value in self.cleaned_data.items() if value}
        kept.pop("upto", None)
        return f"{reverse('admin:desk_inboxitem_changelist')}?{urlencode(kept)}".rstrip("?")


class Choice(forms.Form):
    action = forms.ChoiceField(choices=[(name, name) for name in NEEDS])
    turn = Keys()
    skill = skill_picker()

    def clean(self) -> None:
        given = self.cleaned_data
        if not given.get("turn"):
            raise forms.ValidationError(_("Tick at least one message."))
        if given.get("action") == "example" and not given.get("skill"):
            raise forms.ValidationError(_("Choose a skill first."))
        # Masked again, whatever was typed: erasing the customer will not reach the copy.
        text = forms.CharField(max_length=MAX_QUESTION_LENGTH)
        typed = given["turn"] if NEEDS.get(given.get("action", "")) else []
        try:
            texts = [text.clean(self.data.get(f"text-{pk}")) for pk in typed]
        except forms.ValidationError:
            message = _("A ticked message needs from 1 to %(limit)s characters.")
            raise forms.ValidationError(message % {"limit": MAX_QUESTION_LENGTH}) from None
        self.texts = [mask(" ".join(text.split())) for text in texts]


@admin.register(InboxItem)
class InboxAdmin(ModelAdmin[InboxItem]):
    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view
        return [
            path("", view(self.inbox), name="desk_inboxitem_changelist"),
            path("mark/", view(require_POST(self.mark)), name="desk_inboxitem_mark"),
            path("<int:pk>/", view(self.group), name="desk_inboxitem_change"),
            path("add/", view(self.add_view), name="desk_inboxitem_add"),  # Django links to it.
        ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def inbox(self, request: HttpRequest) -> HttpResponse:
        require(self.has_view_permission(request))
        is_behind, view = filing.file_newest(), View(request.GET)
        inbox = groups.read(view.items(is_done=view.cleaned_data["done"]))
        if view.cleaned_data["newest"]:
            inbox.groups.sort(key=lambda group: -group.latest.turn_id)
        return self.own_page(
            request,
            "desk/inbox",
            title=_("What to fix next"),
            page=Paginator(inbox.groups, GROUPS_A_PAGE).get_page(request.GET.get("page")),
            upto=max((group.latest.turn_id for group in inbox.groups), default=None),
            view=view.cleaned_data,
            reasons=Reason.choices,
            is_partial=inbox.is_partial,
            is_behind=is_behind,
        )

    def mark(self, request: HttpRequest) -> HttpResponse:
        """A whole group, from the list."""
        require(self.has_change_permission(request))
        view = View(request.GET)
        try:
            turn_ids = Keys().clean(request.POST.get("turns", "").split())
        except forms.ValidationError:
            turn_ids = []
        self._mark(request, view, turn_ids, is_done=not view.cleaned_data["done"])
        return redirect(view.list_url())

    def _mark(
        self, request: HttpRequest, view: View, turn_ids: list[int], *, is_done: bool
    ) -> None:
        count = groups.mark(view.items(is_done=not is_done), turn_ids, is_done=is_done)
        said = (
            _("Turns marked as done: %(count)s.")
            if is_done
            else _("Turns put back in the inbox: %(count)s.")
        )
        messages.success(request, said % {"count": count})

    def group(self, request: HttpRequest, pk: int) -> HttpResponse:
        require(self.has_view_permission(request))
        view, form = View(request.GET), Choice(request.POST if request.method == "POST" else None)
        if form.is_bound:
            require(self.has_change_permission(request))
            try:
                if form.is_valid():
                    return self._act(request, view, form)
            except Refusal as refusal:
                form.add_error(None, refusal.message)
        item = InboxItem.objects.filter(pk=pk).first()  # unless erased, or rated good, meanwhile
        group = item and groups.holding(item, view.items(is_done=item.is_done))
        if not (item and group):
            messages.info(request, _("Those messages are no longer in this list."))
            return redirect(view.list_url())
        routing = router.search(group.messages[0].text, top_k=SUGGESTED)
        ticked = request.POST.getlist("turn")
        return self.own_page(
            request,
            "desk/group",
            title=_("What to fix next"),
            group=group,
            rows=[
                (
                    message,
                    request.POST.get(f"text-{message.turn_id}", message.text),
                    str(message.turn_id) in ticked if form.is_bound else place < 5,
                )
                for place, message in enumerate(group.messages[:MESSAGES_SHOWN])
            ],
            latest=Turn.objects.filter(pk=group.latest.turn_id).select_related("rating").first(),
            routing=routing,
            form=form,
            is_done=item.is_done,
            list_url=view.list_url(),
        )

    def _act(self, request: HttpRequest, view: View, form: Choice) -> HttpResponse:
        action, skill = form.cleaned_data["action"], form.cleaned_data["skill"]
        require(request.user.has_perms(NEEDS[action]))
        if action == "skill":
            query = urlencode({"examples": "\n".join(form.texts)})
            if len(query) > LONGEST_QUERY:
                raise Refusal(str(_("That is too much text to start with. Tick fewer messages.")))
            return redirect(f"{reverse('admin:skills_skill_add')}?{query}")
        with transaction.atomic():
            for text in form.texts:
                if action == "example":
                    teaching.add_example(text, skill, author=request.user.get_username())
                else:
                    teaching.save_question(text, skill)
            if action == "example":
                self.log_change(request, skill, "Added examples from the inbox.")
                messages.success(request, _added_to(skill))
            elif action == "question":
                messages.success(request, _("Saved as test questions."))
            self._mark(request, view, form.cleaned_data["turn"], is_done=action != "undo")
        return redirect(view.list_url())


def _added_to(skill: Skill) -> str:
    return format_html(
        '{} <a class="underline" href="{}">{}</a>',
        _("Added to the draft of %(name)s. Customers get it once you publish.")
        % {"name": skill.name},
        reverse("admin:skills_skill_change", args=[skill.pk]),
        _("Open the skill"),
    )
