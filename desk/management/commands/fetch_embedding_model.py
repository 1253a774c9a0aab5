from typing import Any

from django.core.management import BaseCommand, CommandError

from skills.embedding import provider


class Command(BaseCommand):
    help = "Download and convert EMBEDDING_MODEL into SKILLDESK_CACHE, and print its folder."
    requires_system_checks: list[str] = []

    def handle(self, **options: Any) -> None:
        model = provider.configured_model()
        if not provider.download(model):
            raise CommandError(provider.failure(model))
        if provider.folder_of(model).exists():
            self.stdout.write(str(provider.folder_of(model)))
