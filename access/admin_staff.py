"""Staff and their groups. Nobody can grant, or take over, more than they have themselves."""

from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, Permission, User
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from access.admin_tools import ModelAdmin

admin.site.unregister([User, Group])


def _held_by(user: Any) -> QuerySet[Permission]:
    held = Permission.objects.filter(Q(user=user) | Q(group__user=user)).values("pk")
    return Permission.objects.all() if user.is_superuser else Permission.objects.filter(pk__in=held)


def _beyond(request: HttpRequest) -> QuerySet[Permission]:
    return Permission.objects.exclude(pk__in=_held_by(request.user))


class WithinOwnRights(ModelAdmin[Any]):
    def _may_manage(self, request: HttpRequest, obj: User | Group | None) -> bool:
        if obj is None or getattr(request.user, "is_superuser", False):
            return True
        held = obj.permissions.all() if isinstance(obj, Group) else _held_by(obj)
        is_superuser = getattr(obj, "is_superuser", False)
        return not (is_superuser or _beyond(request).filter(pk__in=held).exists())

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request, obj) and self._may_manage(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request, obj) and self._may_manage(request, obj)

    def formfield_for_manytomany(self, db_field: Any, request: Any = None, **kwargs: Any) -> Any:
        if db_field.related_model is Group:
            kwargs["queryset"] = Group.objects.exclude(permissions__in=_beyond(request))
            kwargs["widget"] = UnfoldAdminCheckboxSelectMultipleWidget
            kwargs["help_text"] = _(
                "A curator edits skills. An operator chats and looks into conversations. An auditor"
                " reads them unmasked, exports them and reads the logs. An administrator does all."
            )
        else:
            kwargs["queryset"] = _held_by(request.user).select_related("content_type")
        return super().formfield_for_manytomany(db_field, request, **kwargs)


@admin.register(User)
class UserAdmin(WithinOwnRights, auth_admin.UserAdmin[User]):
    form = UserChangeForm
    add_form = UserCreationForm
    change_password_form = AdminPasswordChangeForm
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2", "groups"]})]
    filter_horizontal = ["user_permissions"]
    list_display = ["username", "roles", "is_superuser", "is_active", "last_login"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).prefetch_related("groups")

    @admin.display(description=Group._meta.verbose_name_plural)
    def roles(self, user: User) -> str:
        return ", ".join(group.name for group in user.groups.all())

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        return [] if getattr(request.user, "is_superuser", False) else ["is_superuser"]

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.is_staff = obj.is_staff or not change  # Customers have no accounts here.
        super().save_model(request, obj, form, change)


@admin.register(Group)
class GroupAdmin(WithinOwnRights, auth_admin.GroupAdmin):
    pass
