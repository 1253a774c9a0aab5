"""The text of an uploaded file."""

PAGE_BREAK = "\f"


async def extract_text(name: str, data: bytes) -> str:
    """Text with Markdown tables, and PAGE_BREAK between the pages of a PDF or slides.

    Raises Refusal: 413 past a limit, 415 for a type that we do not read, 422 for a bad file.
    """
    # The child process imports this package too, and starts faster without Django.
    from history.extraction.service import extract

    return await extract(name, data)
