"""Runs the Celery tasks, and their schedule, inside the web process when there is no Redis."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from celery import Task, current_app
from django.conf import settings
from django.db import connections

_threads: ThreadPoolExecutor | None = None


class PortableTask(Task):
    def apply_async(self, args: Any = None, kwargs: Any = None, **options: Any) -> Any:
        if settings.REDIS_URL:
            return super().apply_async(args, kwargs, **options)
        # Outside a server nobody would wait for the task. The schedule catches up on it.
        return _threads.submit(_run, self, args, kwargs) if _threads else None


def _run(task: Task, args: Any = None, kwargs: Any = None) -> None:
    try:
        task.apply(args, kwargs)
    finally:
        connections.close_all()


def _repeat(task: Task, seconds: float) -> None:
    while True:
        _run(task)
        time.sleep(seconds)


def start() -> None:
    global _threads
    if settings.REDIS_URL or _threads:
        return
    _threads = ThreadPoolExecutor(2, thread_name_prefix="task")
    current_app.loader.import_default_modules()
    current_app.backend  # noqa: B018 - found once, before the threads all look for it
    for entry in settings.CELERY_BEAT_SCHEDULE.values():
        job = (current_app.tasks[entry["task"]], entry["schedule"])
        threading.Thread(target=_repeat, args=job, name="schedule", daemon=True).start()
