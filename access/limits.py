import time
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.utils.translation import gettext as _

from access.errors import Refusal

Handler = Callable[[HttpRequest], HttpResponseBase]

# Counted in each process, so that chat never waits on Redis: client id -> (minute, requests).
_requests: dict[int, tuple[int, int]] = {}


def too_large() -> Refusal:
    message = _("The request is over the limit of %(limit)s bytes (MAX_REQUEST_BYTES).")
    return Refusal(message % {"limit": settings.MAX_REQUEST_BYTES}, status=413)


def refuse_unfit_requests(get_response: Handler) -> Handler:
    """Middleware. Django's own limit on size leaves uploads out, which our server cuts short."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        length = request.headers.get("Content-Length", "")
        if length.isdecimal() and int(length) > settings.MAX_REQUEST_BYTES:
            return JsonResponse({"detail": too_large().message}, status=413)
        if "\0" in request.path:  # PostgreSQL takes no NUL, not even to compare.
            return JsonResponse({"detail": _("The address holds a NUL character.")}, status=400)
        return get_response(request)

    return middleware


def count_request(client_id: int) -> None:
    now = int(time.monotonic() // 60)
    minute, count = _requests.get(client_id, (now, 0))
    count = count + 1 if minute == now else 1
    _requests[client_id] = (now, count)
    if count > settings.MAX_REQUESTS_PER_MINUTE:
        message = _("Over the limit of %(limit)s requests a minute (MAX_REQUESTS_PER_MINUTE).")
        raise Refusal(message % {"limit": settings.MAX_REQUESTS_PER_MINUTE}, status=429)
