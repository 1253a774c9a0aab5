from functools import cached_property
from typing import Any, Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from access.caller import MAX_ID_LENGTH
from access.models import Client, EndUser
from history.citations import Source, stored_sources
from history.terms import as_array

MAX_FILE_NAME = 255


class Session(models.Model):
    client = models.ForeignKey(Client, models.PROTECT, verbose_name=_("client"), db_index=False)
    external_id = models.CharField(_("session id"), max_length=MAX_ID_LENGTH)
    user = models.ForeignKey(EndUser, models.CASCADE, null=True, verbose_name=_("customer"))
    title = models.CharField(_("title"), max_length=200, blank=True, db_default="")
    turn_count = models.PositiveIntegerField(_("turns"), default=0)
    created_at = models.DateTimeField(_("started"), default=timezone.now)
    active_at = models.DateTimeField(_("last question"), default=timezone.now, db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["client", "external_id"], name="one_session")
        ]
        permissions = [
            ("chat", _("Can chat on the chat page")),
            ("watch", _("Can watch turns live")),
            ("view_numbers", _("Can see personal numbers unmasked")),
        ]
        verbose_name = _("session")
        verbose_name_plural = _("sessions")

    def __str__(self) -> str:
        return self.external_id or f"#{self.pk}"


class Status(models.TextChoices):
    RUNNING = "running", _("Running")
    ANSWERED = "answered", _("Answered")
    FAILED = "failed", _("Failed")
    STOPPED = "stopped", _("Stopped by the caller")
    INTERRUPTED = "interrupted", _("Cut off when the server stopped")


class Turn(models.Model):
    """A question and its answer."""

    session = models.ForeignKey(
        Session, models.CASCADE, "turns", db_index=False, verbose_name=_("session")
    )
    number = models.PositiveIntegerField(_("number"), default=1)  # its place in the session
    agent = models.CharField(_("agent"), max_length=64)
    question = models.TextField(_("question"))
    answer = models.TextField(_("answer"), default="")
    status = models.CharField(_("status"), max_length=16, choices=Status, default=Status.RUNNING)
    error = models.TextField(_("error"), db_default="")
    skill = models.CharField(_("skill"), max_length=64, db_default="")
    sources = models.TextField(db_default="")  # those that the answer cites, as JSON
    started_at = models.DateTimeField(_("asked"), default=timezone.now, db_index=True)
    # The last sign of life while the turn runs, and then its end.
    updated_at = models.DateTimeField(default=timezone.now)
    first_token_ms = models.PositiveIntegerField(_("first token (ms)"), null=True)
    filed = models.BooleanField(db_default=False, editable=False)  # see history.filing

    class Meta:
        ordering = ["session_id", "number"]
        indexes = [
            models.Index(fields=["session", "number"], name="turns_in_order"),
            models.Index(
                fields=["updated_at"], condition=models.Q(status="running"), name="running_turns"
            ),
            models.Index(fields=["id"], condition=models.Q(filed=False), name="unfiled_turns"),
        ]
        permissions = [("export_turn", _("Can export conversations"))]
        verbose_name = _("turn")
        verbose_name_plural = _("turns")

    def __str__(self) -> str:
        return f"#{self.pk}"

    @property
    def duration_ms(self) -> int:
        """The first token is timed from the question's arrival, a little before it is stored."""
        stored_for = round((self.updated_at - self.started_at).total_seconds() * 1000)
        return max(stored_for, self.first_token_ms or 0)

    @cached_property
    def cited(self) -> dict[str, Source]:
        return stored_sources(self.sources)


class TermsField(models.TextField):
    """Integers, written as `{1,2}`. Only PostgreSQL can index them."""

    def db_type(self, connection: Any) -> str:
        return "integer[]" if connection.vendor == "postgresql" else "text"

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        return as_array(value) if isinstance(value, list) else value


class SearchEntry(models.Model):
    """What a turn is found by. It is written after the turn, so that no customer waits for it."""

    turn = models.OneToOneField(Turn, models.CASCADE, primary_key=True, related_name="entry")
    terms = TermsField()
    masked = models.TextField()  # the question and the answer, if they hold a personal number

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"#{self.pk}"


class StepKind(models.TextChoices):
    ROUTE = "route", _("Routing")
    MODEL = "model", _("Model call")
    TOOL = "tool", _("Tool call")
    STAGE = "stage", _("Draft or critique")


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


class UploadQuerySet(models.QuerySet["Upload"]):
    def accepted(self) -> Self:
        return self.filter(refusal="")


class Upload(models.Model):
    """A file of a conversation. It is in the database, which is all that web processes share."""

    session = models.ForeignKey(
        Session, models.CASCADE, "uploads", db_index=False, verbose_name=_("session")
    )
    # Empty until the session's next turn.
    turn = models.ForeignKey(Turn, models.CASCADE, "uploads", null=True, verbose_name=_("turn"))
    name = models.CharField(_("name"), max_length=MAX_FILE_NAME)
    size = models.PositiveIntegerField(_("bytes"))
    digest = models.CharField("SHA-256", max_length=64)
    length = models.PositiveIntegerField(_("characters"))
    pages = models.PositiveIntegerField(_("pages"))
    refusal = models.TextField(_("why it was refused"), blank=True)
    created_at = models.DateTimeField(_("received"), default=timezone.now, db_index=True)
    preview = models.TextField()
    # GenOS's markup around the text, so that a flow reads back what it wrote.
    opening = models.TextField()
    closing = models.TextField()

    objects = UploadQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["session", "id"], name="uploads_in_order"),
            models.Index(fields=["session", "digest"], name="uploads_by_content"),
            models.Index(fields=["session"], condition=models.Q(turn=None), name="waiting_uploads"),
        ]
        verbose_name = _("upload")
        verbose_name_plural = _("uploads")

    def __str__(self) -> str:
        return self.name

    @cached_property
    def text(self) -> str:
        return UploadContent.objects.values_list("text", flat=True).get(upload=self)


class UploadContent(models.Model):
    """Apart from its upload, since SQLite writes a whole row again to give it its turn."""

    upload = models.OneToOneField(Upload, models.CASCADE, primary_key=True, related_name="content")
    text = models.TextField()
    data = models.BinaryField(null=True)  # None if GenOS had extracted the text already

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"#{self.pk}"


class Rating(models.Model):
    class Score(models.IntegerChoices):
        GOOD = 1, _("Good")
        BAD = -1, _("Bad")

    turn = models.OneToOneField(Turn, models.CASCADE, primary_key=True)
    score = models.SmallIntegerField(_("rating"), choices=Score)
    comment = models.TextField(_("comment"), max_length=2000, blank=True)
    rated_at = models.DateTimeField(_("rated"), auto_now=True)

    class Meta:
        verbose_name = _("rating")
        verbose_name_plural = _("ratings")

    def __str__(self) -> str:
        return self.get_score_display()


class Note(models.Model):
    """Something that an agent remembers about a user, until it or the user is deleted."""

    user = models.ForeignKey(EndUser, models.CASCADE, "notes", verbose_name=_("customer"))
    text = models.TextField(_("text"))
    created_at = models.DateTimeField(_("written"), default=timezone.now)

    class Meta:
        ordering = ["id"]
        verbose_name = _("memory note")
        verbose_name_plural = _("memory notes")

    def __str__(self) -> str:
        return f"#{self.pk}"


class Disclosure(models.Model):
    """An export, or a view of unmasked text. It outlives erasure, so it holds primary keys only."""

    class Kind(models.TextChoices):
        VIEW = "view", _("Viewed")
        FILE = "file", _("Downloaded a file")
        CSV = "csv", _("Exported as CSV")
        JSONL = "jsonl", _("Exported as JSON Lines")

    at = models.DateTimeField(_("time"), default=timezone.now, db_index=True)
    staff = models.CharField(_("member of staff"), max_length=150, db_index=True)
    kind = models.CharField(_("what was done"), max_length=8, choices=Kind)
    model = models.CharField(_("kind of record"), max_length=100)
    unmasked = models.BooleanField(_("unmasked"))
    count = models.PositiveIntegerField(_("records"), default=0)

    class Meta:
        default_permissions = ["view"]
        verbose_name = _("access log entry")
        verbose_name_plural = _("access log")

    def __str__(self) -> str:
        return f"#{self.pk}"


class DisclosedRows(models.Model):
    """One batch of a disclosure's primary keys, as `1-40, 52`."""

    disclosure = models.ForeignKey(Disclosure, models.CASCADE, "batches")
    keys = models.TextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.keys
