from typing import Any

from skills.hooks.standard import OK

__all__ = ["NO_ANSWER", "OK", "OUTCOME_UNKNOWN", "Envelope", "failure", "success"]

Envelope = dict[str, Any]

# The tool gave no answer of its own: it crashed, could not be reached, or ran out of time.
NO_ANSWER = ("T500", "T502", "T504")
# After one of these, an action may or may not have taken effect.
OUTCOME_UNKNOWN = ("T422", *NO_ANSWER)


def success(data: Any, message: str = "success") -> Envelope:
    return {"code": OK, "message": message, "data": data}


def failure(code: str, message: str) -> Envelope:
    return {"code": code, "message": message, "data": None}
