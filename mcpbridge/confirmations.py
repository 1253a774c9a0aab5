"""Confirmations in the database: stored, used up once, and given their outcome."""

import json
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from access.caller import Caller
from access.models import Client, EndUser
from history.models import Session, Turn
from mcpbridge.envelope import OK, OUTCOME_UNKNOWN, Envelope
from mcpbridge.models import AuditEntry, Confirmation, Source


@dataclass(frozen=True)
class Proposal:
    """An action that passed every check but one: nobody has confirmed it."""

    tool: str
    arguments: dict[str, Any]
    text: str
    skill: str


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def _digest(caller: Caller, tool: str, arguments: dict[str, Any]) -> str:
    return sha256(_canonical([caller.client_id, caller.user, tool, arguments]).encode()).hexdigest()


@transaction.atomic
def store(
    proposal: Proposal,
    caller: Caller,
    source: Source,
    *,
    turn_id: int | None = None,
    context: str = "",
) -> Confirmation:
    """A session has one pending action at most, and vouching twice still buys one run."""
    digest, user = _digest(caller, proposal.tool, proposal.arguments), None
    if caller.user is not None:
        user, _new = EndUser.objects.get_or_create(
            client_id=caller.client_id, external_id=caller.user
        )
    unused = Confirmation.objects.filter(used_at=None)
    if turn_id is not None:
        asking = Turn.objects.filter(pk=turn_id).values("session")
        session = Session.objects.select_for_update(no_key=True).get(pk__in=asking)
        unused.filter(turn__session=session).delete()
    elif source == Source.VOUCH:
        Client.objects.select_for_update(no_key=True).get(pk=caller.client_id)
        unused.filter(digest=digest, source=source).delete()
    return Confirmation.objects.create(
        source=source,
        client_id=caller.client_id,
        user=user,
        turn_id=turn_id,
        tool=proposal.tool,
        arguments=_canonical(proposal.arguments),
        digest=digest,
        skill=proposal.skill,
        text=proposal.text.replace("\0", ""),
        context=context,
        expires_at=timezone.now() + timedelta(seconds=settings.CONFIRMATION_SECONDS),
    )


@dataclass(frozen=True)
class Approval:
    """Where to look for the yes. With no id, it is whatever the client has vouched for."""

    source: Source
    id: UUID | None = None

    @property
    def fixes_the_call(self) -> bool:
        """A yes in chat is to the stored call. Elsewhere the caller sends the call again."""
        return self.source == Source.CHAT


@transaction.atomic
def use(
    approval: Approval, caller: Caller, tool: str, arguments: dict[str, Any]
) -> AuditEntry | None:
    """Use up the confirmation of exactly this call, and record that the action is starting."""
    matching = Confirmation.objects.open().filter(
        digest=_digest(caller, tool, arguments), source=approval.source
    )
    if approval.source != Source.VOUCH:
        matching = matching.filter(pk=approval.id) if approval.id else matching.none()
    found = matching.values_list("pk", flat=True).first()
    # Of any number of callers that get this far, the database lets one change the row.
    if found is None or not matching.filter(pk=found).update(used_at=timezone.now()):
        return None
    return AuditEntry.objects.create(
        tool=tool, client_id=caller.client_id, source=approval.source, confirmation_id=found
    )


@transaction.atomic
def record_outcome(entry: AuditEntry, result: Envelope) -> None:
    Confirmation.objects.filter(auditentry=entry).update(result=json.dumps(result))
    if result["code"] not in OUTCOME_UNKNOWN:
        outcome = (
            AuditEntry.Outcome.SUCCEEDED if result["code"] == OK else AuditEntry.Outcome.FAILED
        )
        AuditEntry.objects.filter(pk=entry.pk).update(outcome=outcome)


def drop(approval: Approval, caller: Caller) -> None:
    """After a no, the same question cannot be answered again with a yes."""
    if approval.id:
        asked = Confirmation.objects.open().filter(pk=approval.id, source=approval.source)
        asked.filter(client_id=caller.client_id).delete()


def settle(approval: Approval, refusal: Envelope) -> bool:
    """Use up a confirmation whose action was refused before it started. False if it is not open."""
    if approval.id is None:
        return False
    asked = Confirmation.objects.open().filter(pk=approval.id)
    return bool(asked.update(used_at=timezone.now(), result=json.dumps(refusal)))
