"""The operators' chat page and live view."""
