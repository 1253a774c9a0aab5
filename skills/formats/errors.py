from django.utils.translation import gettext as _


class Unreadable(Exception):
    """A file that cannot be imported. The message gives the cause."""


def damaged() -> Unreadable:
    return Unreadable(_("It is damaged, encrypted, or not what its extension says."))
