import re

_HANGUL = re.compile("[\u1100-\u11ff\u3130-\u318f\uac00-\ud7af]")
_LATIN_WORD = re.compile("[A-Za-z]{2}")


def language_of(message: str) -> str:
    """The language for our own words to a customer: Korean, unless they wrote English."""
    start = message[:2000]
    return "en" if _LATIN_WORD.search(start) and not _HANGUL.search(start) else "ko"
