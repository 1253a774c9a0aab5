import asyncio
from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError

from access.commands import DatabaseCommand
from agents.diagnosis import diagnose
from agents.llm.client import close_connections
from agents.llm.endpoint import Endpoint, default_endpoint
from agents.llm.errors import ModelError
from agents.models import ChatModel


class Command(DatabaseCommand):
    help = "Try a reply and a tool call on a chat model, and name what is missing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", nargs="?", help="a chat model in the admin; else the default")

    def handle(self, *, name: str | None, **options: Any) -> None:
        try:
            endpoint = ChatModel.objects.get(name=name).endpoint() if name else default_endpoint()
        except ChatModel.DoesNotExist:
            names = ", ".join(ChatModel.objects.values_list("name", flat=True)) or "none"
            raise CommandError(
                f"There is no chat model named {name}. There are: {names}."
            ) from None
        except ModelError as error:
            raise CommandError(error.detail) from None
        except ImproperlyConfigured as error:
            raise CommandError(error) from None
        if endpoint is None:
            raise CommandError(
                "No model is configured. Set OPENAI_BASE_URL, OPENAI_API_KEY and DEFAULT_MODEL,"
                " or OPENROUTER_API_KEY, in the environment or in .env."
            )
        self.stdout.write(f"Checking {endpoint.label}")
        if not asyncio.run(self._report(endpoint)):
            raise CommandError("The model is not ready for agents.")

    async def _report(self, endpoint: Endpoint) -> bool:
        passed = True
        async for finding in diagnose(endpoint):
            mark = self.style.SUCCESS("ok  ") if finding.passed else self.style.ERROR("FAIL")
            self.stdout.write(f"{mark} {finding.check}: {finding.remark}".removesuffix(": "))
            passed &= finding.passed
        await close_connections()
        return passed
