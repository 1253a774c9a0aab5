class Unreadable(Exception):
    """A file that cannot be imported. The message gives the cause."""
