"""The text of an uploaded file."""

PAGE_BREAK = "\f"
