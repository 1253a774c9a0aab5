import re

from skills.models import SkillContent

LONGEST = 500  # characters read of any one text or message

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_MOST_SENTENCES = 12


def routing_texts(skill: SkillContent) -> list[str]:
    """Each sentence of the description, then each example. The body is never matched."""
    return _distinct([*sentences_of(skill.description), *skill.examples])


def sentences_of(description: str) -> list[str]:
    return _distinct(_SENTENCE_END.split(description.strip(), _MOST_SENTENCES - 1))


def _distinct(texts: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, (text.strip()[:LONGEST] for text in texts))))
