from typing import Any, TypeVar

from django.contrib import messages
from django.contrib.admin.models import DELETION, LogEntry
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from access.admin_lists import LongListAdmin

M = TypeVar("M", bound=Model)


class ErasableAdmin(LongListAdmin[M]):
    """Django's own delete pages, without their list of every row or a log that names the person."""

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return request.user.has_perm(f"{self.opts.app_label}.delete_{self.opts.model_name}")

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[Any, Any, Any, Any]:
        shown = [_("%(name)s, and all that belongs to it") % {"name": obj} for obj in objs[:100]]
        count = objs.count() if isinstance(objs, QuerySet) else len(objs)
        return shown, {self.opts.verbose_name_plural: count}, set(), []

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        nameless = [self.model(pk=obj.pk) for obj in queryset]
        return LogEntry.objects.log_actions(request.user.pk, nameless, DELETION)  # type: ignore[arg-type]

    def delete_model(self, request: HttpRequest, obj: M) -> None:
        self.delete_queryset(request, self.get_queryset(request).filter(pk=obj.pk))

    def response_delete(self, request: HttpRequest, obj_display: str, obj_id: int) -> HttpResponse:
        """Django's own would put the name in a cookie, and then unmasked on the front page."""
        self.message_user(request, _("Erased, with all that belonged to it."), messages.SUCCESS)
        return redirect(f"admin:{self.opts.app_label}_{self.opts.model_name}_changelist")
