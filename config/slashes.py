from django.http import HttpResponsePermanentRedirect
from django.middleware import common


class _SameRequestElsewhere(HttpResponsePermanentRedirect):
    status_code = 308


class CommonMiddleware(common.CommonMiddleware):
    """Clients follow Django's 301 with a GET, so a POST that lacked its slash would seem done."""

    response_redirect_class = _SameRequestElsewhere
