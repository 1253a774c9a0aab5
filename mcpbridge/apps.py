from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class McpBridgeConfig(AppConfig):
    name = "mcpbridge"
    verbose_name = _("Tools")

    def ready(self) -> None:
        from mcpbridge.remote.tool import remote_tools
        from skills.tools import sources

        sources.append(remote_tools)
