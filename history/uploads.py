"""Keeping a conversation's files."""

from collections.abc import Mapping, Sequence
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
from history.models import MAX_FILE_NAME, Upload, UploadContent
from history.pages import pages_of
from history.sessions import claim
from history.sql import storable

PREVIEW_CHARS = 200

Key = tuple[str, str]  # A file is new by its name and its digest.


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

    @property
    def key(self) -> Key:
        return self.name, self.digest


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


def _known(session_id: int, files: Sequence[File]) -> dict[Key, Upload]:
    """For each that the session has heard of, its first accepted row, or else its refusal."""
    rows = Upload.objects.filter(session=session_id, digest__in={file.digest for file in files})
    return {(row.name, row.digest): row for row in rows.order_by("-refusal", "-pk")}


def _missing(files: Sequence[File], known: Mapping[Key, Upload]) -> list[File]:
    distinct: dict[Key, File] = {}
    for file in files:
        distinct.setdefault(file.key, file)
    return [file for key, file in distinct.items() if key not in known or known[key].refusal]


def _store(
    session_id: int, files: Sequence[File], *, turn_id: int | None = None, refusal: str = ""
) -> list[Upload]:
    texts = [storable(file.text) for file in files]
    rows = Upload.objects.bulk_create(
        Upload(
            session_id=session_id,
            turn_id=turn_id,
            name=file.name,
            size=file.size,
            digest=file.digest,
            length=len(text),
            pages=len(pages_of(text)),
            refusal=refusal,
            preview=text[:PREVIEW_CHARS],
            opening=storable(file.opening),
            closing=storable(file.closing),
        )
        for file, text in zip(files, texts, strict=True)
    )
    UploadContent.objects.bulk_create(
        UploadContent(upload=row, text=text, data=file.data)
        for row, text, file in zip(rows, texts, files, strict=True)
    )
    return rows


def keep(session_id: int, files: Sequence[File]) -> list[File]:
    """Store for the next turn those that the claimed session lacks, and return them."""
    _store(session_id, new := _missing(files, _known(session_id, files)))
    return new


def admit(caller: Caller, files: Sequence[File]) -> list[int]:
    """Of the files that came with a question, store those that its turn is to bring. Their ids.

    GenOS sends every file again with every question, so a Refusal must not be repeated: it would
    block the conversation for good. It is remembered, without the text. A file that was only one
    too many comes in with a later turn that has room.
    """
    most = settings.MAX_UPLOADS_A_TURN
    with transaction.atomic():
        session = claim(caller, in_chat=True)
        wanted = _missing(files, known := _known(session.id, files))
        unheard_of = [file for file in wanted if file.key not in known]
        refused = [file for file in unheard_of if file.is_too_large]
        if not refused and len(unheard_of) <= most:
            put_off = [file for file in wanted if file.key in known and not file.is_too_large]
            rows = _store(session.id, [*put_off[: most - len(unheard_of)], *unheard_of])
            return [row.pk for row in rows]
        refusal = too_large(refused[0]) if refused else too_many()
        marks = [replace(file, text="", data=None) for file in refused or unheard_of]
        _store(session.id, marks, refusal=refusal.message)
    raise refusal


@transaction.atomic
def keep_all(caller: Caller, files: Sequence[File]) -> list[Upload]:
    """Keep every file for the next turn, or none. One that is known gives its earlier row."""
    session = claim(caller)
    new = _missing(files, known := _known(session.id, files))
    if waiting(session.id).count() + len(new) > settings.MAX_UPLOADS_A_TURN:
        raise too_many()
    known |= {(row.name, row.digest): row for row in _store(session.id, new)}
    return [known[file.key] for file in files]


def attach(session_id: int, turn_id: int, files: Sequence[File]) -> None:
    """Record that a turn came with exactly these files, whether or not they were seen before."""
    if not files:
        return
    # Made anew, so that ids give the files' order and the markup is this turn's.
    keys = {file.key for file in files}
    checked = [row.pk for row in waiting(session_id) if (row.name, row.digest) in keys]
    Upload.objects.filter(pk__in=checked).delete()
    _store(session_id, files, turn_id=turn_id)
