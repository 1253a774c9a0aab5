from django.apps import AppConfig


class DemoConfig(AppConfig):
    name = "demo"
    # Staff see this beside each skill that the app ships.
    verbose_name = "Demo · 데모 (mock data)"
