class EventReader:
    """Splits a server-sent event stream, fed in pieces of any size, into its data payloads.

    It works on bytes: a piece may end inside a character, and text has line breaks, such as
    U+2028, that SSE does not.
    """

    def __init__(self) -> None:
        self._unfinished: list[bytes] = []
        self._data: list[bytes] = []
        self._after_cr = False
        self.other_lines: list[bytes] = []  # the body, if it turns out not to be SSE
        self.held = 0  # bytes read since the last whole event

    def feed(self, piece: bytes) -> list[bytes]:
        if self._after_cr and piece:
            piece, self._after_cr = piece.removeprefix(b"\n"), False
        self.held += len(piece)
        end = max(piece.rfind(b"\n"), piece.rfind(b"\r")) + 1
        if not end:
            self._unfinished.append(piece)
            return []
        lines = b"".join([*self._unfinished, piece[:end]]).splitlines()
        self._unfinished = [piece[end:]]
        self._after_cr = piece.endswith(b"\r")

        payloads = []
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:].removeprefix(b" "))
            elif line:
                if not line.startswith((b":", b"event:", b"id:", b"retry:")):
                    self.other_lines.append(line)
            elif self._data:
                payloads.append(b"\n".join(self._data))
                self._data, self.held = [], 0
        return payloads

    def leftover(self) -> bytes:
        """What a server sent in place of events, such as a JSON error under HTTP 200."""
        return b"\n".join([*self.other_lines, b"".join(self._unfinished)]).strip()
