"""Which of a session's files a turn gets, and how much of each."""

from collections.abc import Sequence
from dataclasses import replace

from django.conf import settings
from django.db.models import Q
from django.db.models.functions import Left

from history.models import Upload
from history.window import Attachment, Exchange, fit_files

FILES_LISTED = 30


def files_for(
    session_id: int, earlier: Sequence[Exchange], *, chars: int
) -> tuple[list[Exchange], list[Attachment], list[Attachment]]:
    """`earlier` with its files; the files that no answer has seen yet; and the latest others."""
    worth_telling = Q(refusal="") | Q(size__gt=settings.MAX_UPLOAD_BYTES)
    rows = Upload.objects.filter(worth_telling, session=session_id).order_by("-pk")[:FILES_LISTED]
    columns = ("pk", "name", "preview", "length", "pages", "turn__number", "refusal", "digest")
    listed = [Attachment(*row) for row in rows.values_list(*columns)][::-1]
    # A file whose turn failed is still new to the model when the customer asks again.
    answered = earlier[-1].number if earlier else 0
    numbers = {exchange.number for exchange in earlier}
    near = {f.id: f for f in listed if f.turn and (f.turn > answered or f.turn in numbers)}
    starts = Upload.objects.filter(pk__in=near).values_list("pk", Left("content__text", chars or 1))
    files = [replace(near[pk], text=text) for pk, text in starts]

    def brought_by(exchange: Exchange) -> list[Attachment]:
        own = [file for file in files if file.turn == exchange.number]
        # What cannot be whole must not push the conversation out of the window.
        return own if sum(f.length for f in own) <= chars else fit_files(own, chars=chars // 4)

    new = fit_files([file for file in files if (file.turn or 0) > answered], chars=chars)
    others = [file for file in listed if (file.turn or 0) <= answered]
    return [replace(exchange, files=brought_by(exchange)) for exchange in earlier], new, others
