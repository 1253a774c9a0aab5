import time

from django.conf import settings
from django.utils.translation import gettext as _

from access.errors import Refusal

# Counted in each process, so that chat never waits on Redis: client id -> (minute, requests).
_requests: dict[int, tuple[int, int]] = {}


def count_request(client_id: int) -> None:
    now = int(time.monotonic() // 60)
    minute, count = _requests.get(client_id, (now, 0))
    count = count + 1 if minute == now else 1
    _requests[client_id] = (now, count)
    if count > settings.MAX_REQUESTS_PER_MINUTE:
        message = _("Over the limit of %(limit)s requests a minute (MAX_REQUESTS_PER_MINUTE).")
        raise Refusal(message % {"limit": settings.MAX_REQUESTS_PER_MINUTE}, status=429)
