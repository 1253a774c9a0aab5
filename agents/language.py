import re

_HANGUL = re.compile("[\u1100-\u11ff\u3130-\u318f\uac00-\ud7af]")
_LATIN_WORD = re.compile("[A-Za-z]{2}")
_ADDRESS_OR_CODE = re.compile(r"[@/_\d]|\w\.\w")


def language_of(message: str) -> str:
    """The language for our own words to a customer: Korean, unless they wrote English.

    Koreans too send nothing but a link, an e-mail address, a file's name, a code or an acronym.
    """
    start = message[:2000]
    if _HANGUL.search(start) or start.startswith("📎"):
        return "ko"
    words = [w for w in start.split() if _LATIN_WORD.search(w) and not _ADDRESS_OR_CODE.search(w)]
    return "en" if len(words) > 1 or (words and not words[0].isupper()) else "ko"
