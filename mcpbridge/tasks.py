from datetime import timedelta

from celery import shared_task
from django.conf import settings
from django.utils import timezone

from mcpbridge.models import Confirmation, McpServer
from mcpbridge.remote import catalogue


@shared_task
def refresh_servers() -> None:
    catalogue.add_servers_from_settings()
    catalogue.refresh(list(McpServer.objects.filter(enabled=True)))


@shared_task
def forget_old_confirmations() -> None:
    """Those of a conversation stay with it, so that a late yes can be told that it is late."""
    loose, now = Confirmation.objects.filter(turn=None), timezone.now()
    loose.filter(used_at=None, expires_at__lt=now).delete()
    if settings.RETENTION_DAYS:
        loose.filter(used_at__lt=now - timedelta(days=settings.RETENTION_DAYS)).delete()
