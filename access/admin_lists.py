"""Lists of tables that grow without end: never counted, and paged by a cursor."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any, TypeVar

from django import forms
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import ERROR_FLAG, ChangeList
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest
from django.urls import URLPattern
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from access.admin_masking import VIEW_NUMBERS, masking
from access.admin_tools import ReadOnlyAdmin
from access.models import Client, EndUser
from access.personal import mask

M = TypeVar("M", bound=Model)

CURSOR = "before"
ANY = [("", _("Any"))]


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    older: str = ""  # the next page's cursor, if there is one


class DayField(forms.DateField):
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")
    default_validators = [MinValueValidator(date(1970, 1, 2)), MaxValueValidator(date(2999, 1, 1))]


def client_field() -> "forms.ModelChoiceField[Client]":
    return forms.ModelChoiceField(
        Client.objects.all(), label=_("Client"), required=False, empty_label=_("Any")
    )


def key_field() -> forms.IntegerField:
    """For links from other pages, which name a row by its primary key."""
    return forms.IntegerField(
        required=False, min_value=1, max_value=2**63 - 1, widget=forms.HiddenInput
    )


class Filters(forms.Form):
    """All that a list can be asked. Django would take any lookup from the URL, and
    `question__contains` would give a masked number away a digit at a time."""

    lookups: dict[str, str] = {}  # field -> the lookup that takes its value
    dated_by = ""  # the column that the fields `since` and `until` bound

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.GET, label_suffix="")
        self.sees_numbers = request.user.has_perm(VIEW_NUMBERS)
        if self.dated_by:
            self.fields["since"] = DayField(label=_("First day"), required=False)
            self.fields["until"] = DayField(label=_("Last day"), required=False)

    @property
    def unknown(self) -> list[str]:
        """What was asked that is no filter. Ignoring it would give more rows than were meant."""
        return sorted(self.data.keys() - {*self.fields, CURSOR, ERROR_FLAG})

    def clean(self) -> None:
        texts = [value for value in self.cleaned_data.values() if isinstance(value, str)]
        if not self.sees_numbers and any(mask(text) != text for text in texts):
            raise ValidationError(_("You do not have permission to search by a personal number."))
        since, until = self.period()
        if since and until and since >= until:
            raise ValidationError(_("The first day is after the last day."))

    def period(self) -> tuple[datetime | None, datetime | None]:
        """From the first day's start to the last day's end, in the site's time zone."""

        def midnight(name: str, days: int) -> datetime | None:
            day = self.cleaned_data.get(name)
            return (
                timezone.make_aware(datetime.combine(day + timedelta(days), time()))
                if day
                else None
            )

        return midnight("since", 0), midnight("until", 1)

    def condition(self) -> Q:
        since, until = self.period()
        wanted = {lookup: self.cleaned_data[name] for name, lookup in self.lookups.items()}
        wanted |= {f"{self.dated_by}__gte": since, f"{self.dated_by}__lt": until}
        return Q(**{lookup: value for lookup, value in wanted.items() if value})


def by_external_id(external_id: str) -> Q:
    """Every client is named, since the index of such ids starts with the client."""
    return Q(client__in=list(Client.objects.values_list("pk", flat=True)), external_id=external_id)


def users_known_as(external_id: str) -> list[int]:
    return list(EndUser.objects.filter(by_external_id(external_id)).values_list("pk", flat=True))


class LongList(ChangeList):
    model_admin: "LongListAdmin[Any]"

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet[Any]:
        self.filter_specs = []
        self.form = self.model_admin.filters(request)
        if self.form.unknown:
            raise IncorrectLookupParameters
        if not self.form.is_valid():
            return self.root_queryset.none()
        return self.model_admin.narrowed(self.root_queryset, self.form)

    def get_results(self, request: HttpRequest) -> None:
        page, cursor = Page([]), request.GET.get(CURSOR, "")
        if self.form.is_valid():
            try:
                page = self.model_admin.page(self.queryset, self.form, cursor)
            except (ValueError, ValidationError):
                raise IncorrectLookupParameters from None
        self.result_list = page.rows
        self.result_count = self.full_result_count = len(page.rows)
        self.paginator = Paginator(page.rows, self.list_per_page)
        self.show_admin_actions, self.can_show_all, self.multi_page = True, False, False
        self.newest_url = self.get_query_string({CURSOR: None})
        self.older_url = page.older and self.get_query_string({CURSOR: page.older})
        self.is_first_page = not cursor


class LongListAdmin(ReadOnlyAdmin[M]):
    """For what customers said and did, and so masked.

    It has no `search_fields`, which would also open its rows to the autocomplete view.
    """

    filters: type[Filters] = Filters
    logs_views = True
    newest_by = "id"
    list_per_page = 50
    sortable_by = ()
    change_list_template = "admin/access/long_list.html"

    def get_urls(self) -> list[URLPattern]:
        urls = super().get_urls()
        for url in urls:
            url.callback = masking(url.callback, logged=self.logs_views)
        return urls

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return LongList

    def narrowed(self, rows: QuerySet[M], form: Any) -> QuerySet[M]:
        return rows.filter(form.condition())

    def page(self, rows: QuerySet[M], form: Any, cursor: str) -> Page:
        """Raises ValueError or ValidationError for a cursor that it did not give."""
        by, size = self.newest_by, self.list_per_page
        if cursor:
            value, pk = cursor.split("~")
            rows = rows.filter(**{f"{by}__lte": value}).exclude(**{by: value, "pk__gte": int(pk)})
        found = list(rows.order_by(*dict.fromkeys([f"-{by}", "-id"]))[: size + 1])
        if len(found) <= size:
            return Page(found)
        return Page(found[:size], f"{getattr(found[size - 1], by)}~{found[size - 1].pk}")
