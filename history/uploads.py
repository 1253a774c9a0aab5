"""Keeping a conversation's files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from access.caller import Caller
from access.errors import Refusal
from access.text import plain
from history.extraction import extract_text
from history.models import MAX_FILE_NAME, Upload
from history.pages import pages_of
from history.sessions import claim
from history.sql import storable

PREVIEW_CHARS = 200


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


def _not_among(rows: QuerySet[Upload], files: Sequence[File]) -> list[File]:
    seen = set(
        rows.filter(digest__in={file.digest for file in files}).values_list("name", "digest")
    )
    distinct: dict[tuple[str, str], File] = {}
    for file in files:
        distinct.setdefault((file.name, file.digest), file)
    return [file for key, file in distinct.items() if key not in seen]


def keep(session_id: int, turn_id: int | None, files: Sequence[File]) -> list[File]:
    """Store those that the session does not have, and return them. Its row is locked."""
    new = _not_among(Upload.objects.accepted().filter(session=session_id), files)
    Upload.objects.bulk_create([file.row(session_id, turn_id) for file in new], batch_size=20)
    return new


@transaction.atomic
def admit(caller: Caller, files: Sequence[File]) -> list[File] | Refusal:
    """Of the files that came with a question, those that its turn is to bring.

    GenOS sends every file again with every question, so a refusal must not be repeated: it would
    block the conversation for good. It is remembered, without the text. A file that was only one
    too many comes in with a later turn that has room.
    """
    session, most = claim(caller), settings.MAX_UPLOADS_A_TURN
    rows = Upload.objects.filter(session=session.id)
    wanted = _not_among(rows.filter(refusal=""), files)
    unheard_of = _not_among(rows, wanted)
    refused = [file for file in unheard_of if file.is_too_large]
    if refused or len(unheard_of) > most:
        refusal = too_large(refused[0]) if refused else too_many()
        marks = [
            replace(file, text="", data=None).row(session.id) for file in refused or unheard_of
        ]
        for mark in marks:
            mark.refusal = refusal.message
        Upload.objects.bulk_create(marks, batch_size=50)
        return refusal
    put_off = [file for file in wanted if not file.is_too_large and file not in unheard_of]
    return [*put_off[: most - len(unheard_of)], *unheard_of]


@transaction.atomic
def keep_all(caller: Caller, files: Sequence[File]) -> list[Upload]:
    """Keep every file for the next turn, or none. One that is known gives its earlier row."""
    session = claim(caller)
    known = Upload.objects.accepted().filter(session=session.id)
    if waiting(session.id).count() + len(_not_among(known, files)) > settings.MAX_UPLOADS_A_TURN:
        raise too_many()
    keep(session.id, None, files)
    return [known.filter(name=file.name, digest=file.digest).earliest("pk") for file in files]


def attach(session_id: int, turn_id: int, files: Sequence[File]) -> None:
    """Record that a turn came with exactly these files, whether or not they were seen before."""
    for file in files:
        # Made anew, so that ids give the files' order and the markup is this turn's.
        waiting(session_id).filter(name=file.name, digest=file.digest).delete()
        file.row(session_id, turn_id).save()
