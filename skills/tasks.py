from contextlib import suppress

from celery import shared_task
from django.conf import settings
from filelock import FileLock, Timeout

from skills import indexing
from skills.embedding import provider
from skills.models import Skill


def _alone(job: str, *, wait: bool) -> FileLock:
    """Overlapping runs are safe, but would embed the same texts twice."""
    return FileLock(settings.SKILLDESK_HOME / f"{job}.lock", blocking=wait)


@shared_task
def reindex() -> None:
    # The run that holds the lock looks again before it ends; one more look covers the last gap.
    with suppress(Timeout):
        while Skill.objects.awaiting_index().exists():
            with _alone("reindex", wait=False):
                indexing.index_published()


@shared_task
def adopt_embedding_model() -> None:
    with suppress(Timeout), _alone("embedding", wait=False):
        indexing.adopt_configured_model()


def index_now(*, download: bool = True) -> None:
    """For commands: return once everything published is searchable, showing progress."""
    adopting = download or provider.is_at_hand(provider.configured_model())
    if adopting:
        with _alone("embedding", wait=True):
            indexing.adopt_configured_model(progress=True)
    with _alone("reindex", wait=True):
        indexing.index_published(progress=True)
    if adopting:
        with _alone("embedding", wait=True):
            indexing.adopt_configured_model(progress=True)
