from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class HistoryConfig(AppConfig):
    name = "history"
    verbose_name = _("Conversations")

    def ready(self) -> None:
        from history import disclosures, filing  # noqa: F401 (they connect to signals)
