from django.apps import AppConfig

from skills.names import DEMO_ORIGIN


class DemoConfig(AppConfig):
    name = "demo"
    verbose_name = DEMO_ORIGIN

    def ready(self) -> None:
        from demo.samples import sample_results
        from skills.tool_fields import sources

        sources.append(sample_results)
