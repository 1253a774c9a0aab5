from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from access.caller import MAX_ID_LENGTH
from access.models import Client, EndUser


class Session(models.Model):
    client = models.ForeignKey(Client, models.PROTECT, verbose_name=_("client"), db_index=False)
    external_id = models.CharField(_("session id"), max_length=MAX_ID_LENGTH)
    user = models.ForeignKey(EndUser, models.CASCADE, null=True, verbose_name=_("customer"))
    created_at = models.DateTimeField(_("started"), default=timezone.now)
    active_at = models.DateTimeField(_("last question"), default=timezone.now, db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["client", "external_id"], name="one_session")
        ]
        verbose_name = _("session")
        verbose_name_plural = _("sessions")

    def __str__(self) -> str:
        return self.external_id


class Status(models.TextChoices):
    RUNNING = "running", _("Running")
    ANSWERED = "answered", _("Answered")
    FAILED = "failed", _("Failed")
    STOPPED = "stopped", _("Stopped by the caller")
    INTERRUPTED = "interrupted", _("Cut off when the server stopped")


class Turn(models.Model):
    """A question and its answer. Ids give the order within a session."""

    session = models.ForeignKey(
        Session, models.CASCADE, "turns", db_index=False, verbose_name=_("session")
    )
    agent = models.CharField(_("agent"), max_length=64)
    question = models.TextField(_("question"))
    answer = models.TextField(_("answer"), default="")
    status = models.CharField(_("status"), max_length=16, choices=Status, default=Status.RUNNING)
    error = models.TextField(_("error"), default="")
    skill = models.CharField(_("skill"), max_length=64, default="")
    started_at = models.DateTimeField(_("asked"), default=timezone.now)
    # The last sign of life while the turn runs, and then its end.
    updated_at = models.DateTimeField(default=timezone.now)
    first_token_ms = models.PositiveIntegerField(_("first token (ms)"), null=True)

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["session", "id"], name="turns_in_order"),
            models.Index(
                fields=["updated_at"], condition=models.Q(status="running"), name="running_turns"
            ),
        ]
        verbose_name = _("turn")
        verbose_name_plural = _("turns")

    def __str__(self) -> str:
        return f"#{self.pk}"


class StepKind(models.TextChoices):
    ROUTE = "route", _("Routing")
    MODEL = "model", _("Model call")
    TOOL = "tool", _("Tool call")


class Step(models.Model):
    """One thing that happened in a turn. docs/architecture.md gives `data` for each kind."""

    turn = models.ForeignKey(Turn, models.CASCADE, "steps")
    kind = models.CharField(max_length=16, choices=StepKind)
    name = models.TextField()
    data = models.JSONField(default=dict)
    duration_ms = models.PositiveIntegerField()
    input_tokens = models.PositiveIntegerField(null=True)
    output_tokens = models.PositiveIntegerField(null=True)

    class Meta:
        ordering = ["id"]
        verbose_name = _("step")
        verbose_name_plural = _("steps")

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class PromptPart(models.Model):
    """A piece of text as it was sent to a model, stored once however many calls carry it.

    A part with a person's words in it hangs from their session. The others are shared.
    """

    digest = models.CharField(max_length=32, primary_key=True)
    session = models.ForeignKey(Session, models.CASCADE, null=True)
    text = models.TextField()

    class Meta:
        verbose_name = _("prompt part")
        verbose_name_plural = _("prompt parts")

    def __str__(self) -> str:
        return self.digest
