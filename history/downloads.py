from io import BytesIO

from django.http import FileResponse

from history.models import Upload


def as_download(upload: Upload) -> FileResponse:
    """Never as its own type, or an uploaded page would run on our site."""
    name, data = upload.name, upload.content.data
    if data is None:  # GenOS sent only its text.
        name, data = f"{name}.txt", upload.content.text.encode()
    return FileResponse(
        BytesIO(data), as_attachment=True, filename=name, content_type="application/octet-stream"
    )
