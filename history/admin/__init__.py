from history.admin import conversations, log, people, uploads

__all__ = ["conversations", "log", "people", "uploads"]
