import uuid
from typing import Self

from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from access.models import Client, EndUser
from access.validators import validate_service_url
from history.models import Turn


class Source(models.TextChoices):
    CHAT = "chat", _("The customer's reply")
    ELICITATION = "elicitation", _("MCP elicitation")
    VOUCH = "vouch", _("Vouched for by the client")
    ADMIN = "admin", _("Staff, in the admin")


class ConfirmationQuerySet(models.QuerySet["Confirmation"]):
    def open(self) -> Self:
        return self.filter(used_at=None, expires_at__gt=timezone.now())


class Confirmation(models.Model):
    """One run of one tool with exact arguments, put to someone for their yes."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    source = models.CharField(max_length=16, choices=Source)
    client = models.ForeignKey(Client, models.CASCADE, db_index=False)
    user = models.ForeignKey(EndUser, models.CASCADE, null=True)
    turn = models.ForeignKey(Turn, models.CASCADE, null=True)  # in chat, the turn that asked
    tool = models.CharField(max_length=64)
    arguments = models.TextField()  # canonical JSON
    digest = models.CharField(max_length=64, db_index=True)  # of the client, user, tool, arguments
    skill = models.CharField(max_length=64, blank=True)
    text = models.TextField()  # what the customer was shown
    context = models.TextField(blank=True)  # what the asker needs in order to go on afterwards
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)
    result = models.TextField(blank=True)  # the envelope, as JSON

    objects = ConfirmationQuerySet.as_manager()

    def __str__(self) -> str:
        return self.text

    @property
    def is_open(self) -> bool:
        return self.used_at is None and self.expires_at > timezone.now()


class AuditEntry(models.Model):
    """A started action. All that is personal is in the confirmation, and is erased with it."""

    class Outcome(models.TextChoices):
        UNKNOWN = "unknown", _("Outcome unknown")
        SUCCEEDED = "succeeded", _("Succeeded")
        FAILED = "failed", _("Failed")

    started_at = models.DateTimeField(_("started"), default=timezone.now)
    tool = models.CharField(_("tool"), max_length=64)
    client = models.ForeignKey(Client, models.PROTECT, verbose_name=_("client"))
    source = models.CharField(_("confirmed by"), max_length=16, choices=Source)
    outcome = models.CharField(
        _("outcome"), max_length=16, choices=Outcome, default=Outcome.UNKNOWN
    )
    confirmation = models.OneToOneField(
        Confirmation, models.SET_NULL, null=True, verbose_name=_("confirmation")
    )

    class Meta:
        ordering = ["-id"]
        default_permissions = ["view"]
        permissions = [("try_tools", _("Can run tools in the admin"))]
        verbose_name = _("audit entry")
        verbose_name_plural = _("audit log")

    def __str__(self) -> str:
        return self.tool


class McpServer(models.Model):
    name = models.SlugField(_("name"), max_length=30, unique=True)
    url = models.CharField("URL", max_length=500, blank=True, validators=[validate_service_url])
    genos_id = models.PositiveIntegerField(
        _("GenOS server id"),
        null=True,
        blank=True,
        unique=True,
        help_text=_("Instead of a URL, for a server that GenOS hosts."),
    )
    encrypted_headers = models.TextField(blank=True, editable=False)
    enabled = models.BooleanField(_("in use"), default=True)
    checked_at = models.DateTimeField(_("last checked"), null=True, editable=False)
    error = models.TextField(_("error"), blank=True, editable=False)

    class Meta:
        ordering = ["name"]
        verbose_name = _("MCP server")
        verbose_name_plural = _("MCP servers")

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if bool(self.url) == (self.genos_id is not None):
            raise ValidationError(_("Give either a URL or a GenOS server id."))


class RemoteTool(models.Model):
    server = models.ForeignKey(McpServer, models.CASCADE, "tools", db_index=False)
    remote_name = models.CharField(_("name on the server"), max_length=200)
    name = models.CharField(_("name"), max_length=64, unique=True)
    description = models.TextField(_("description"))
    schema = models.TextField()  # JSON as it came, since jsonb would reorder the arguments
    annotations = models.JSONField(default=dict)
    offered = models.BooleanField(_("still offered"), default=True)
    read_only = models.BooleanField(_("read-only: runs without confirmation"), default=False)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["server", "remote_name"], name="one_remote_tool")
        ]
        verbose_name = _("remote tool")
        verbose_name_plural = _("remote tools")

    def __str__(self) -> str:
        return self.name
