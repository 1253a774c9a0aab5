from access.text import decode, plain

__all__ = ["Unreadable", "decode", "plain"]


class Unreadable(Exception):
    """A file that cannot be imported. The message gives the cause."""
