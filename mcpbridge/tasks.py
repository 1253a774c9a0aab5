from celery import shared_task
from django.utils import timezone

from mcpbridge.models import Confirmation, McpServer
from mcpbridge.remote import catalogue


@shared_task
def refresh_servers() -> None:
    catalogue.add_servers_from_settings()
    catalogue.refresh(list(McpServer.objects.filter(enabled=True)))


@shared_task
def forget_unused_confirmations() -> None:
    """Those of a conversation stay with it, so that a late yes can be told that it is late."""
    Confirmation.objects.filter(turn=None, used_at=None, expires_at__lt=timezone.now()).delete()
