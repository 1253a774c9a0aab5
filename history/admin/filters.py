"""The one form by which sessions and turns are found and exported."""

import re
import unicodedata
from functools import cached_property

from django import forms
from django.apps import apps
from django.db.models import Q
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from access.admin_lists import (
    ANY,
    Filters,
    by_external_id,
    client_field,
    key_field,
    users_known_as,
)
from history import filing, terms
from history.models import Rating, Session, Status
from history.search import Search

MAX_WORDS = 10
SUGGESTIONS = 1000
_WORD = re.compile(r'"([^"]+)"|([^\s"]+)')


def sessions_known_as(external_id: str) -> list[int]:
    """By their own id, or their user's."""
    named = Session.objects.filter(
        by_external_id(external_id) | Q(user__in=users_known_as(external_id))
    )
    return list(named.order_by("-active_at").values_list("pk", flat=True)[:10_000])


class TurnFilters(Filters):
    q = forms.CharField(
        label=_("Words, or a whole session id"),
        required=False,
        max_length=300,
        widget=forms.SearchInput,
    )
    user = forms.CharField(label=_("User id"), required=False)
    client = client_field()
    # Typed, with suggestions: history has names that no agent or skill has any longer.
    agent = forms.CharField(
        label=_("Agent"), required=False, widget=forms.TextInput({"list": "agents.Agent"})
    )
    skill = forms.CharField(
        label=_("Skill"), required=False, widget=forms.TextInput({"list": "skills.Skill"})
    )
    status = forms.ChoiceField(label=_("Status"), required=False, choices=[*ANY, *Status.choices])
    rating = forms.TypedChoiceField(
        label=_("Rating"),
        required=False,
        choices=[*ANY, *Rating.Score.choices],
        coerce=int,
        empty_value=None,
    )
    customer = key_field()
    session = key_field()
    dated_by = "started_at"

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request)
        self._named: list[int] = []
        self._words: list[str] = []

    def suggestions(self) -> dict[str, list[str]]:
        return {
            label: list(apps.get_model(label).objects.values_list("name", flat=True)[:SUGGESTIONS])
            for label in ("agents.Agent", "skills.Skill")
        }

    def clean_q(self) -> str:
        typed: str = self.cleaned_data["q"]
        if typed:
            text = unicodedata.normalize("NFC", typed)
            self._words = [phrase or word for phrase, word in _WORD.findall(text)] or [text]
            self._named = sessions_known_as(typed)
            if len(self._words) > MAX_WORDS:
                message = _("Search for at most %(limit)s words.")
                raise forms.ValidationError(message % {"limit": MAX_WORDS})
            if not (terms.of_words(self._words) or self._named):
                raise forms.ValidationError(
                    _("Type a Korean syllable, or at least three letters or digits in a row.")
                )
        return typed

    @cached_property
    def search(self) -> Search:
        given, within = self.cleaned_data, Q()
        # What is too short to be a word can only be an id.
        words = self._words if terms.of_words(self._words) else []
        if self._words and not words:
            within &= Q(pk__in=self._named)
        if given["user"]:
            within &= Q(user__in=users_known_as(given["user"]))
        if given["customer"]:
            within &= Q(user=given["customer"])
        if given["session"]:
            within &= Q(pk=given["session"])
        since, until = self.period()
        search = Search(
            words=words,
            named=self._named,
            within=Session.objects.filter(within) if within else None,
            client=given["client"] and given["client"].pk,
            since=since,
            until=until,
            sees_numbers=self.sees_numbers,
            **{name: given[name] for name in ("agent", "skill", "status", "rating")},
        )
        if search.reads_masked_copies:
            filing.file_newest()
        return search

    def sessions_without_turns(self) -> Q:
        """Such as one that has only been sent a file. Only its ids can find it."""
        search = self.search
        by_ids = set(self.changed_data) <= {"q", "user", "customer", "session", "client"}
        if not by_ids or not (search.named or search.within is not None):
            return Q(pk__in=[])
        found = Q(turn_count=0, **({"client": search.client} if search.client else {}))
        found &= Q(pk__in=search.named) if self._words else Q()
        return found & (Q() if search.within is None else Q(pk__in=search.within))
