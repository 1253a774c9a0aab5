class Refusal(Exception):
    """A request that we turn down. The message is safe to show, and says what to do."""

    def __init__(self, message: str, *, status: int = 400) -> None:
        super().__init__(message)
        self.message = message
        self.status = status
