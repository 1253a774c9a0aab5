"""The server's side of extraction."""

from django.conf import settings
from django.utils.translation import gettext as _

from access.errors import Refusal
from history.extraction.isolation import isolated
from history.extraction.problems import Problem

TYPES = "txt, md, csv, tsv, html, pdf, docx, xlsx, pptx, hwp, hwpx"


async def extract(name: str, data: bytes) -> str:
    try:
        if len(data) > settings.MAX_UPLOAD_BYTES:
            raise _refusal(Problem.TOO_LARGE)
        extension = name.rpartition(".")[2].strip().lower() if "." in name else ""
        problem, text = await isolated(
            "history.extraction.reading.read",
            extension if extension.isalnum() else "",
            data,
            settings.MAX_UPLOAD_UNPACKED_BYTES,
        )
        if problem:
            raise _refusal(Problem(problem))
    except Refusal as refusal:
        raise Refusal(f"{name}: {refusal.message}", status=refusal.status) from None
    return str(text)


def _refusal(problem: Problem) -> Refusal:
    match problem:
        case Problem.TOO_LARGE:
            message = _("The file is over the limit of %(limit)s bytes (MAX_UPLOAD_BYTES).")
            return Refusal(message % {"limit": settings.MAX_UPLOAD_BYTES}, status=413)
        case Problem.UNPACKS_TOO_LARGE:
            message = _(
                "Unpacked, the file is over the limit of %(limit)s bytes "
                "(MAX_UPLOAD_UNPACKED_BYTES)."
            )
            return Refusal(message % {"limit": settings.MAX_UPLOAD_UNPACKED_BYTES}, status=413)
        case Problem.UNKNOWN_TYPE:
            message = _("This type of file cannot be read. Send one of these: %(types)s.")
            return Refusal(message % {"types": TYPES}, status=415)
        case Problem.SCAN:
            message = _(
                "The file is a scan or holds only pictures, so it has no text to read. "
                "Send the original, or a copy that has been through OCR."
            )
        case Problem.ENCRYPTED:
            message = _("The file is encrypted. Send a copy with no password or protection.")
        case Problem.BROKEN:
            message = _(
                "The file is damaged, locked by DRM, or not what its extension says. "
                "Save it again and send that copy."
            )
        case Problem.EMPTY:
            message = _("The file is empty.")
    return Refusal(message, status=422)
