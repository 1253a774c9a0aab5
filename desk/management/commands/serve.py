import atexit
import gc
import os
import sys
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.db import connections
from django.utils.module_loading import import_string

from access.commands import DatabaseCommand
from agents.llm.client import close_connections
from agents.llm.endpoint import default_endpoint
from agents.push import relay
from agents.runner import finish_turns
from desk import background
from desk.first_start import ADMIN_NAME, make_first_credentials
from skills.routing import router
from skills.shipped import load_shipped_skills


class Command(DatabaseCommand):
    help = "Prepare the database, then serve on Daphne."
    migrates = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=settings.PORT)

    def handle(self, *, port: int, **options: Any) -> None:
        host = settings.HOST
        if settings.MCP_TRANSPORT == "stdio":
            call_command("mcp_stdio")
            return
        from desk.server import GracefulServer

        if settings.GENOS_GATEWAY_CLIENT and not settings.DATABASE_URL:
            raise CommandError(
                "GENOS_GATEWAY_CLIENT needs DATABASE_URL: in code serving the disk does not last."
            )
        try:
            default_endpoint()
        except ImproperlyConfigured as error:
            raise CommandError(error) from None
        if added := load_shipped_skills():
            self.stderr.write(f"Added {added} skills that come with the installed apps.", str)
        _allow_many_sockets()

        server = GracefulServer(
            import_string(settings.ASGI_APPLICATION),
            host=host,
            port=port,
            on_listening=lambda port: self._begin(host, port),
            on_running=relay.start,
            before_stop=_finish,
        )
        server.run()
        if server.failure:
            raise CommandError(f"{server.failure} Set HOST or PORT to listen elsewhere.")
        # Once tools' threads have ended. Python's own exit aborts if a background thread is
        # inside the encoder, and the schedule catches up on that thread's work.
        atexit.register(os._exit, 0)

    def _begin(self, host: str, port: int) -> None:
        # Only now that the port is ours: credentials made by a start that fails are never seen.
        self._welcome(host, port)
        connections.close_all()
        background.start()
        router.warm_up()
        # What start-up made lives for good, and would lengthen every full collection.
        gc.freeze()

    def _welcome(self, host: str, port: int) -> None:
        host = "127.0.0.1" if host in ("0.0.0.0", "::") else host
        url = f"http://[{host}]:{port}" if ":" in host.strip("[]") else f"http://{host}:{port}"
        run = (
            f"{_shortest(sys.executable)} {sys.argv[0]}"
            if sys.argv[0].endswith(".py")
            else "skilldesk"
        )
        lines = [f"skilldesk is at {url}", "", f"  Chat     {url}/"]
        lines += [f"  Admin    {url}/admin/", f"  MCP      {url}/mcp"]
        if first := make_first_credentials():
            key = first.key
            lines += [
                f"  Login    {ADMIN_NAME} / {first.password}",
                f"  API key  {key}",
                "           Copy both now: they are stored hashed, and are not shown again.",
            ]
        else:
            key = "$SKILLDESK_API_KEY" if settings.SKILLDESK_API_KEY else "$KEY"
            lines += [
                f"  Login    to reset it: {run} changepassword {ADMIN_NAME}",
                f"  API key  for a new one: KEY=$({run} create_key default)",
            ]
        endpoint = default_endpoint()
        no_model = "none in the settings; see docs/settings.md to add one"
        question = "내 젤리 몇 개 남았어?" if settings.SKILLDESK_DEMO else "안녕하세요"
        lines += [
            f"  Model    {endpoint.label if endpoint else no_model}",
            f"  Data     {'PostgreSQL' if settings.DATABASE_URL else settings.SKILLDESK_HOME}",
            "",
            "Try it:",
            "",
            f'  curl -N {url}/chat/stream -H "Authorization: Bearer {key}"'
            f" -H 'Content-Type: application/json' -d '{{\"question\": \"{question}\"}}'",
            "",
        ]
        if settings.DATABASE_URL and not os.environ.get("SECRET_KEY"):
            lines.append("SECRET_KEY is not set. Before adding a machine, give every process one.")
        self.stdout.write("\n".join(["", *lines, ""]))
        self.stdout.flush()


def _shortest(path: str) -> str:
    return path.removeprefix(f"{Path.cwd()}{os.sep}")


async def _finish() -> None:
    await finish_turns(grace=settings.SHUTDOWN_GRACE_SECONDS)
    await close_connections()


def _allow_many_sockets() -> None:
    """A stream takes two, and the usual soft limit is 1,024, or 256 on macOS."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 10_240 if hard == resource.RLIM_INFINITY else min(10_240, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
