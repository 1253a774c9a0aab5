from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class DeskConfig(AppConfig):
    name = "desk"
    verbose_name = _("Overview")

    def ready(self) -> None:
        from desk import roles, tool_results, usage
        from desk.inbox import sorting
        from history.filing import turns_filed
        from skills import tool_fields

        post_migrate.connect(roles.keep_up_to_date, sender=self)
        turns_filed.connect(usage.count)
        turns_filed.connect(sorting.sort_in)
        turns_filed.connect(tool_results.note_successes)
        tool_fields.sources.append(tool_results.outlines)
