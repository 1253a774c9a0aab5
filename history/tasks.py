from datetime import timedelta

from celery import shared_task
from django.conf import settings
from django.utils import timezone

from history.erasure import erase_older_than
from history.models import Status, Turn

MISSED_CHECKPOINTS = 6


@shared_task
def close_abandoned_turns() -> None:
    """Mark the turns of a process that died. They keep the text of their last checkpoint."""
    silence = timedelta(seconds=MISSED_CHECKPOINTS * settings.CHECKPOINT_SECONDS)
    abandoned = Turn.objects.filter(status=Status.RUNNING, updated_at__lt=timezone.now() - silence)
    abandoned.update(status=Status.INTERRUPTED)


@shared_task
def enforce_retention() -> None:
    if settings.RETENTION_DAYS:
        erase_older_than(timezone.now() - timedelta(days=settings.RETENTION_DAYS))
