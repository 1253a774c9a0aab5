from collections.abc import Callable

OPEN, CLOSE = "<think>", "</think>"
# A template's tag follows the thought or a line break. After these, the model writes about it.
_BEFORE_A_MENTION = tuple(" `'\"(")


class ThinkSplitter:
    """Separates `<think>…</think>` from the answer, for servers that leave it in the content.

    Some chat templates put the opening tag in the prompt, so the reply starts inside the block.
    With `thinks_first` the text is held until a closing tag, or the end, shows what it was.
    Without it the text has been passed on by then, and `on_retract` is called.
    """

    def __init__(
        self,
        *,
        on_text: Callable[[str], None],
        on_reasoning: Callable[[str], None],
        on_retract: Callable[[], None],
        thinks_first: bool,
    ) -> None:
        self._on_text, self._on_reasoning, self._on_retract = on_text, on_reasoning, on_retract
        self._thinks_first = thinks_first
        self._pending = ""  # may be the start of a tag
        self._held: list[str] = []
        self._last = ""  # the character before what is pending
        self._state: Callable[[str], None] = self._at_start
        self.opening_was_missing = False

    def feed(self, text: str) -> None:
        text, self._pending = self._pending + text, ""
        self._state(text)

    def reasoning_came_apart(self) -> None:
        """The server parses reasoning itself, so a tag in the content is just text."""
        if self._state == self._at_start:
            self._state = self._after_block

    def finish(self) -> None:
        rest = "".join([*self._held, self._pending])
        if rest:
            (self._on_reasoning if self._state == self._in_block else self._on_text)(rest)
        self._held, self._pending = [], ""

    def close(self) -> None:
        del self._state, self._on_text, self._on_reasoning, self._on_retract

    def _at_start(self, text: str) -> None:
        text = text.lstrip()
        if text.startswith(OPEN):
            self._state = self._in_block
            self._state(text[len(OPEN) :])
        elif OPEN.startswith(text):
            self._pending = text
        else:
            self._state = self._undecided
            self._state(text)

    def _in_block(self, text: str) -> None:
        if (rest := self._until_close(text, self._on_reasoning)) is not None:
            self._state = self._after_block
            self._state(rest)

    def _undecided(self, text: str) -> None:
        if text and "<" not in text:  # nearly every token
            self._pass_on(text)
            return
        before, opening, after = text.partition(OPEN)
        rest = self._until_close(before, self._pass_on, also=OPEN)
        if rest is not None and self._last in _BEFORE_A_MENTION and not self._thinks_first:
            self._state = self._on_text
            self._state(CLOSE + rest + opening + after)
        elif rest is not None:
            self.opening_was_missing = True
            if held := "".join(self._held):
                self._on_reasoning(held)
            else:
                self._on_retract()
            self._held, self._state = [], self._after_block
            self._state(rest + opening + after)
        elif opening:
            # An opening tag in mid-answer: the model is writing about these tags.
            self._pending += opening + after
            self.finish()
            self._state = self._on_text

    def _pass_on(self, text: str) -> None:
        self._last = text[-1]
        (self._held.append if self._thinks_first else self._on_text)(text)

    def _after_block(self, text: str) -> None:
        if text := text.lstrip():
            self._state = self._on_text
            self._state(text)

    def _until_close(self, text: str, sink: Callable[[str], None], also: str = CLOSE) -> str | None:
        """Pass on what comes before the closing tag, and return what follows it, if it came."""
        before, closed, after = text.partition(CLOSE)
        if not closed and (start := before.rfind("<")) >= 0:
            tail = before[start:]
            if CLOSE.startswith(tail) or also.startswith(tail):
                before, self._pending = before[:start], tail
        if before:
            sink(before)
        return after if closed else None
