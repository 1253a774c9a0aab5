"""Confirmation in chat: putting an action to the customer, and reading their yes."""

import asyncio
import json
import time
import unicodedata
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from access.caller import Caller
from access.db import in_database
from agents.ask import Decision
from agents.events import Card
from agents.language import language_of
from agents.turn import LiveTurn
from history.models import Status, Turn
from mcpbridge import confirmations
from mcpbridge.confirmations import Proposal
from mcpbridge.envelope import Envelope, failure
from mcpbridge.models import Confirmation, Source

YES_WORDS = frozenset(
    [
        "네",
        "예",
        "응",
        "넵",
        "네네",
        "확인",
        "승인",
        "진행",
        "진행해",
        "진행해줘",
        "진행해주세요",
        "yes",
        "y",
        "ok",
    ]
)
BUTTONS = {"ko": ("✓ 네", "✗ 아니요"), "en": ("✓ Yes", "✗ No")}
# A yes sent twice must not meet the next question, so that one is held back this long.
DOUBLE_SEND_SECONDS = 1


def is_yes(reply: str) -> bool:
    """The whole reply, and not `네?`, which asks what was meant."""
    word = "".join(unicodedata.normalize("NFKC", reply).split()) if len(reply) < 40 else ""
    return word.casefold().rstrip(".!~") in YES_WORDS


def keeps_open(reply: str) -> bool:
    """Any other reply drops the pending action. A button concerns its own card alone."""
    return is_yes(reply) or any(reply in pair for pair in BUTTONS.values())


async def ask(turn: LiveTurn, proposal: Proposal, context: dict[str, Any]) -> None:
    """Store the action and show it. The turn ends with this."""
    turn.end_paragraph()
    if not turn.ask.can_confirm:
        needs = _(
            "This was not done: it needs your confirmation, and so a session id (X-Session-Id)."
        )
        return turn.say(f"{proposal.text}\n\n{needs}")
    if is_yes(turn.question) and not turn.ask.decision:
        await asyncio.sleep(turn.started + DOUBLE_SEND_SECONDS - time.monotonic())
    stored = await in_database(
        confirmations.store,
        proposal,
        turn.caller,
        Source.CHAT,
        turn_id=turn.id,
        context=json.dumps(context),
    )
    turn.card = Card(stored.pk, stored.text)
    return turn.say(
        f"{proposal.text}\n\n" + _("To go ahead, reply 'yes'. Any other reply cancels it.")
    )


async def answered_by(turn: LiveTurn) -> Confirmation | None:
    """The action that this turn says yes to, if it does. It may be used or out of date."""
    if turn.ask.decision:
        return await in_database(_decided, turn, turn.ask.decision)
    if is_yes(turn.question):
        return await in_database(_last_asked, turn)
    if keeps_open(turn.question):
        # A button's words, typed. Once stored they look like a press, so the action is dropped now.
        asked = {"turn__session": turn.session_id, "turn__number__lt": turn.number}
        await in_database(Confirmation.objects.filter(**asked, used_at=None).delete)
    return None


def words_for(decision: Decision, caller: Caller) -> str:
    """What a button stands for in the conversation, in the language of the card."""
    card = Confirmation.objects.filter(pk=decision.card, client=caller.client_id)
    language = language_of(card.values_list("turn__question", flat=True).first() or "")
    yes, no = BUTTONS[language]
    return yes if decision.approved else no


def _decided(turn: LiveTurn, decision: Decision) -> Confirmation | None:
    """A button answers its own card and no other. Once that is used, either gives the outcome."""
    cards = Confirmation.objects.filter(pk=decision.card, turn__session=turn.session_id)
    if not decision.approved:
        cards.filter(used_at=None).delete()
    elif (last := _last_asked(turn)) and last.pk == decision.card:
        return last
    return cards.exclude(used_at=None).select_related("turn").first()


def _last_asked(turn: LiveTurn) -> Confirmation | None:
    shown = Confirmation.objects.filter(
        turn__session=turn.session_id,
        turn__status=Status.ANSWERED,
        turn__updated_at__lte=turn.arrived_at,
        turn__number__lt=turn.number,
    )
    asked = shown.select_related("turn").order_by("turn__number").last()
    if asked is None or asked.turn is None:
        return None
    # A caller that keeps the conversation itself may have gone back, or on to another branch.
    if turn.ask.window and asked.text not in turn.ask.window[-1].answer:
        return None
    # Any other reply since has dropped it. Turns are in one order, so this cannot be raced.
    between = {"number__gt": asked.turn.number, "number__lt": turn.number}
    since = Turn.objects.filter(session=turn.session_id, **between)
    replies = since.order_by("-number").values_list("question", flat=True)
    if not all(map(keeps_open, replies.iterator(20))):
        return None
    # A report that ends in a question of its own has earned the next yes.
    read_by = turn.arrived_at - timedelta(seconds=DOUBLE_SEND_SECONDS)
    reports = since.filter(status=Status.ANSWERED, updated_at__lt=read_by, answer__endswith="?")
    return None if asked.used_at and reports.exists() else asked


async def stored_outcome(confirmation: Confirmation) -> Envelope | None:
    """What came of it, waiting if it still runs. If it was never used: None, and it is dropped."""
    await in_database(Confirmation.objects.filter(pk=confirmation.pk, used_at=None).delete)
    row = Confirmation.objects.filter(pk=confirmation.pk).exclude(used_at=None)
    while used := await in_database(row.first):
        if used.result:
            return dict(json.loads(used.result))
        if (
            used.used_at
            and (timezone.now() - used.used_at).total_seconds() > settings.TOOL_TIMEOUT_SECONDS
        ):
            return failure("T504", "")
        await asyncio.sleep(0.1)
    return None
