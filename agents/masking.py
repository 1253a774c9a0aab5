"""A prompt without personal numbers, for an agent that masks them."""

from collections.abc import Sequence
from dataclasses import replace

from access.personal import mask, mask_piece
from agents.prompt import Prompt
from history.window import CUT_MARK, Attachment


def _words(text: str) -> str:
    pieces = text.split(CUT_MARK)
    return CUT_MARK.join(
        mask_piece(piece, cut_before=place > 0, cut_after=place < len(pieces) - 1)
        for place, piece in enumerate(pieces)
    )


def _files(files: Sequence[Attachment]) -> list[Attachment]:
    return [replace(f, text=mask_piece(f.text, cut_after=len(f.text) < f.length)) for f in files]


def mask_prompt(prompt: Prompt) -> None:
    """Before it is cut to fit the context, which could leave half a number."""
    prompt.window = [
        replace(e, question=_words(e.question), answer=_words(e.answer), files=_files(e.files))
        for e in prompt.window
    ]
    prompt.new_files, prompt.earlier_files = _files(prompt.new_files), _files(prompt.earlier_files)
    prompt.rounds = [message.changed(mask) for message in prompt.rounds]
