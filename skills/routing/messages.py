"""What a message's wording alone says about it: that it leans on the last one, or asks twice."""

import re

from skills.routing.ngrams import words_of
from skills.routing.texts import LONGEST

# Where one request may end and another begin. 고 is the verb ending for "and".
_JOINT = re.compile(r"[.?!,;]\s+|\n|\s(?:그리고|또|and|also|then|plus)\s|(?<=[가-힣]고)\s", re.I)
_SHORTEST_REQUEST = 4

# Words that name no subject: numbers, times and pointers, with their particles.
_FILLER = re.compile(
    r"\d+\w*"
    r"|(?!주가)(?:그럼|그러면|근데|그리고|또|좀|더|다시|자세히|응|네|그|이|저|그거|이거|그건|거|것|건|말고|다른"
    r"|오늘|어제|내일|모레|그제|그저께|올해|작년|내년|최근|주말|전|전체|지난|저번|이번|다음|달|주|해|번째"
    r"|얼마|얼마나|언제|왜|어때|알려|보여|줘|주세요){1,3}(?:은|는|도|만|에|엔|으로|로|이|가|야|요){0,3}"
    r"|and|what|how|about|the|an?|for|in|on|then|that|it|one|another|more|again|too|this|last|next"
    r"|today|tomorrow|yesterday|week|weekend|month|year"
)

# Greetings, thanks, yes and no.
_SMALL_TALK = re.compile(
    r"(?:안녕|반가[워웠]|반갑|고마[워웠]|고맙|감사|땡큐|수고|미안|죄송|알겠|알았|괜찮|됐|좋|싫|맞|몰라|모르겠"
    r"|그렇|그래|아니|아뇨|아닙|잠깐|잠시|여보|저기)"
    r"(?:하|해|했|합|히|세|셨|습|니|다|어|아|요|네|군|구나|만|야|오|드려|드립|십시오|용)*"
    r"|[네넵넹예응아오음흠어]|네네|하이|오케이|진짜|정말|너무|잘|가|자|가세요|계세요|왜|뭐|뭐야"
    r"|hi|hello|hey|there|good|morning|afternoon|evening|night|bye|goodbye|thanks?|you|so|very|much"
    r"|ok|okay|yes|yeah|no|nope|sure|great|sorry|please|why"
)

# Without one of these, a short message is a request of its own: 지점 어디야.
_POINTER = re.compile(
    r"\d|그[럼러리거건중것]|근데|이[거건번]|저[거번]|지난|다음|작년|올해|어제|말고|다른"
    r"|(?:그|또|더|다시|and|about|then|that|it|one|another|too|instead)$"
)
_ELLIPSIS = re.compile(r"(?:[은는도만로]|말고)요?$")  # 스페셜은? 충전만요


def gist(message: str) -> str:
    """A long message says what it wants at its start or at its end."""
    half = LONGEST // 2
    return message if len(message) <= LONGEST else f"{message[:half]} {message[-half:]}"


def subject_if_brief(message: str) -> str | None:
    """What a short message names besides filler, maybe nothing. None if it can stand alone."""
    words = words_of(message)
    subject = [word for word in words if not _FILLER.fullmatch(word)]
    leans = not subject or _ELLIPSIS.search(words[-1]) or any(map(_POINTER.match, words))
    return " ".join(subject) if leans and len(words) <= 5 and len(subject) <= 2 else None


def is_small_talk(message: str) -> bool:
    words = words_of(message)
    return bool(words) and all(map(_SMALL_TALK.fullmatch, words))


def halves(message: str) -> list[str]:
    """The message cut at the joint nearest its middle, or nothing if it has no joint."""
    joints = [
        joint
        for joint in _JOINT.finditer(message)
        if min(joint.start(), len(message) - joint.end()) >= _SHORTEST_REQUEST
    ]
    if not joints:
        return []
    joint = min(joints, key=lambda joint: abs(joint.start() + joint.end() - len(message)))
    return [message[: joint.start()], message[joint.end() :]]
