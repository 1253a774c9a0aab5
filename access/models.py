from typing import Self

from django.db import models
from django.utils.translation import gettext_lazy as _

from access.caller import MAX_ID_LENGTH


class Scope(models.TextChoices):
    CHAT = "chat", _("chat: ask questions")
    HISTORY = "history", _("history: read and write conversations")
    SKILLS = "skills", _("skills: edit skills")
    MCP = "mcp", _("mcp: call tools over MCP")
    VOUCH = "vouch", _("vouch: state that a customer has confirmed")
    METRICS = "metrics", _("metrics: read metrics")


class Client(models.Model):
    """A system that calls us. Users and sessions belong to it, so its keys rotate freely."""

    name = models.CharField(_("name"), max_length=100, unique=True)
    mcp_tools = models.JSONField(_("tools over MCP"), default=list, blank=True)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)

    class Meta:
        ordering = ["name"]
        verbose_name = _("client")
        verbose_name_plural = _("clients")

    def __str__(self) -> str:
        return self.name


class EndUser(models.Model):
    """A customer, known by the id that their client gives."""

    client = models.ForeignKey(Client, models.CASCADE, verbose_name=_("client"), db_index=False)
    external_id = models.CharField(_("user id"), max_length=MAX_ID_LENGTH)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["client", "external_id"], name="one_user")]
        verbose_name = _("customer")
        verbose_name_plural = _("customers")

    def __str__(self) -> str:
        return self.external_id or f"#{self.pk}"


class ApiKeyQuerySet(models.QuerySet["ApiKey"]):
    def usable(self) -> Self:
        return self.filter(revoked_at=None)


class ApiKey(models.Model):
    client = models.ForeignKey(Client, models.CASCADE, "keys", verbose_name=_("client"))
    label = models.CharField(_("label"), max_length=100, blank=True)
    prefix = models.CharField(_("starts with"), max_length=12, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    scopes = models.JSONField(_("scopes"), default=list)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)
    revoked_at = models.DateTimeField(_("revoked"), null=True, editable=False)

    objects = ApiKeyQuerySet.as_manager()

    class Meta:
        verbose_name = _("API key")
        verbose_name_plural = _("API keys")

    def __str__(self) -> str:
        return f"{self.prefix}…"
