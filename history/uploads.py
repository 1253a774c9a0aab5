"""Keeping a conversation's files, and handing them to its turns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Left
from django.utils.translation import gettext as _

from access.caller import Caller
from access.errors import Refusal
from access.text import plain
from history.extraction import extract_text
from history.models import MAX_FILE_NAME, Upload
from history.pages import pages_of
from history.sessions import Claimed, claim
from history.sql import storable
from history.window import Attachment, Exchange, fit_files

PREVIEW_CHARS = 200
FILES_LISTED = 30


@dataclass(frozen=True, slots=True)
class File:
    name: str
    size: int
    digest: str
    text: str
    data: bytes | None = None
    opening: str = ""
    closing: str = ""

    @classmethod
    def of_text(cls, name: str, text: str, opening: str = "", closing: str = "") -> "File":
        content = text.encode()
        digest = sha256(content).hexdigest()
        return cls(_clean_name(name), len(content), digest, text, None, opening, closing)

    @classmethod
    async def of_bytes(cls, name: str, data: bytes) -> "File":
        """Raises Refusal if its text cannot be had."""
        text = await extract_text(name := _clean_name(name), data)
        return cls(name, len(data), sha256(data).hexdigest(), text, data)

    @property
    def markup(self) -> str:
        return self.opening + self.text + self.closing

    @property
    def is_too_large(self) -> bool:
        return self.size > int(settings.MAX_UPLOAD_BYTES)

    def row(self, session_id: int, turn_id: int | None = None) -> Upload:
        text = storable(self.text)
        return Upload(
            session_id=session_id,
            turn_id=turn_id,
            name=self.name,
            size=self.size,
            digest=self.digest,
            length=len(text),
            pages=len(pages_of(text)),
            preview=text[:PREVIEW_CHARS],
            opening=storable(self.opening),
            closing=storable(self.closing),
            text=text,
            data=self.data,
        )


def _clean_name(name: str) -> str:
    return " ".join(storable(plain(name)).split())[-MAX_FILE_NAME:]


def too_large(file: File) -> Refusal:
    message = _("%(name)s is over the limit of %(limit)s bytes (MAX_UPLOAD_BYTES).")
    return Refusal(message % {"name": file.name, "limit": settings.MAX_UPLOAD_BYTES}, status=413)


def too_many() -> Refusal:
    message = _("A turn takes at most %(limit)s new files (MAX_UPLOADS_A_TURN).")
    return Refusal(message % {"limit": settings.MAX_UPLOADS_A_TURN}, status=413)


def waiting(session_id: int) -> QuerySet[Upload]:
    """The uploads that the session's next turn will bring."""
    return Upload.objects.accepted().filter(session=session_id, turn=None)


def _unseen(known: QuerySet[Upload], files: Sequence[File]) -> list[File]:
    rows = known.filter(digest__in={file.digest for file in files})
    seen = set(rows.values_list("name", "digest"))
    distinct: dict[tuple[str, str], File] = {}
    for file in files:
        distinct.setdefault((file.name, file.digest), file)
    return [file for key, file in distinct.items() if key not in seen]


@transaction.atomic
def keep_new(caller: Caller, files: Sequence[File]) -> tuple[list[File], Refusal | None]:
    """Keep, for the next turn, the files that the conversation has not seen. Returns those.

    GenOS sends every file again with every question. So one past a limit is refused once, and
    remembered without its text: otherwise it would block the conversation for good.
    """
    session = claim(caller)
    kept: list[File] = []
    refusal = None
    for file in _unseen(Upload.objects.filter(session=session.id), files):
        if file.is_too_large or len(kept) == settings.MAX_UPLOADS_A_TURN:
            refusal = too_large(file) if file.is_too_large else too_many()
            row = replace(file, text="", data=None).row(session.id)
            row.refusal = refusal.message
            row.save()
        else:
            file.row(session.id).save()
            kept.append(file)
    return kept, refusal


@transaction.atomic
def keep_all(caller: Caller, files: Sequence[File]) -> list[Upload]:
    """Keep every file for the next turn, or none. One that is known gives its earlier row."""
    session = claim(caller)
    known = Upload.objects.accepted().filter(session=session.id)
    new = _unseen(known, files)
    if waiting(session.id).count() + len(new) > settings.MAX_UPLOADS_A_TURN:
        raise too_many()
    for file in new:
        file.row(session.id).save()
    return [known.filter(name=file.name, digest=file.digest).earliest("pk") for file in files]


def attach(session_id: int, turn_id: int, files: Sequence[File]) -> None:
    """Record that a turn came with exactly these files, whether or not they were seen before."""
    for file in files:
        # Made anew, so that ids give the files' order and the markup is this turn's.
        waiting(session_id).filter(name=file.name, digest=file.digest).delete()
        file.row(session_id, turn_id).save()


def for_a_turn(
    session: Claimed, earlier: Sequence[Exchange], *, chars: int
) -> tuple[list[Exchange], list[Attachment], list[Attachment]]:
    """`earlier` with its files; the files that no answer has seen yet; and the latest others."""
    rows = Upload.objects.filter(session=session.id).order_by("-pk")[:FILES_LISTED]
    columns = ("pk", "name", "preview", "length", "pages", "turn__number", "refusal")
    listed = [Attachment(*row) for row in rows.values_list(*columns)][::-1]
    # A file whose turn failed is still new to the model when the customer asks again.
    answered = earlier[-1].number if earlier else 0
    numbers = {exchange.number for exchange in earlier}
    near = {f.id: f for f in listed if f.turn and (f.turn > answered or f.turn in numbers)}
    starts = (
        Upload.objects.filter(pk__in=near)
        .order_by("pk")
        .values_list("pk", Left("text", chars or 1))
    )
    files = [replace(near[pk], text=text) for pk, text in starts]

    def brought_by(exchange: Exchange) -> list[Attachment]:
        own = [file for file in files if file.turn == exchange.number]
        # What cannot be whole must not push the conversation out of the window.
        return own if sum(f.length for f in own) <= chars else fit_files(own, chars=chars // 4)

    new = fit_files([file for file in files if (file.turn or 0) > answered], chars=chars)
    others = [file for file in listed if (file.turn or 0) <= answered]
    return [replace(exchange, files=brought_by(exchange)) for exchange in earlier], new, others
