import time
from datetime import timedelta

from celery import shared_task
from django.utils import timezone

from desk import logins
from desk.models import FailedLogins, Heartbeat
from history import filing

HEARTBEAT = timedelta(seconds=20)
RUN_SECONDS = 4  # Less than the schedule's period, so that a backlog takes one worker thread.


@shared_task
def file_turns() -> None:
    now, deadline = timezone.now(), time.monotonic() + RUN_SECONDS
    if not Heartbeat.objects.filter(at__gt=now - HEARTBEAT).exists():
        Heartbeat.objects.update_or_create(pk=1, defaults={"at": now})
        filing.reopen_moved()
    while filing.file_newest() and time.monotonic() < deadline:
        time.sleep(0.02)  # SQLite's lock has no queue: this lets a waiting turn take it.


@shared_task
def forget_failed_logins() -> None:
    FailedLogins.objects.filter(last_at__lt=timezone.now() - logins.FORGOTTEN_AFTER).delete()
