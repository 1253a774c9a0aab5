from enum import StrEnum, auto


class Problem(StrEnum):
    TOO_LARGE = auto()
    UNPACKS_TOO_LARGE = auto()
    UNKNOWN_TYPE = auto()
    SCAN = auto()
    ENCRYPTED = auto()
    BROKEN = auto()
    EMPTY = auto()


class Unreadable(Exception):
    """Raised in the child process. The server puts it into words, in the caller's language."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
