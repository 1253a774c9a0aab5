"""django-unfold's settings."""

from django.templatetags.static import static

UNFOLD = {
    "SITE_TITLE": "skilldesk",
    "SITE_HEADER": "skilldesk",
    "SITE_SYMBOL": "support_agent",
    "SITE_FAVICONS": [{"rel": "icon", "href": "data:,"}],
    "STYLES": [lambda request: static("desk/admin.css")],
}
