import re

from skills.models import SkillContent

LONGEST = 500  # characters read of any one text or message

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_MOST_SENTENCES = 12


def routing_texts(skill: SkillContent) -> list[str]:
    """Each sentence of the description, then each example. The body is never matched."""
    sentences = _SENTENCE_END.split(skill.description.strip(), _MOST_SENTENCES - 1)
    texts = (text.strip()[:LONGEST] for text in [*sentences, *skill.examples])
    return list(dict.fromkeys(filter(None, texts)))
