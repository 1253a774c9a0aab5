from django.contrib.auth.models import Group
from django.db import models
from django.utils.translation import gettext_lazy as _

from history.models import Turn


class Reason(models.TextChoices):
    BAD_RATING = "rating", _("Rated bad")
    ERROR = "error", _("Ended in an error")
    NO_SKILL = "no_skill", _("Got no skill")
    CLOSE_CALL = "close", _("Close call")


class InboxItem(models.Model):
    """A turn that a curator should look at. Its words stay in the turn."""

    turn = models.OneToOneField(Turn, models.CASCADE, primary_key=True, related_name="inbox_item")
    reason = models.CharField(max_length=8, choices=Reason)  # the first that applies
    wording = models.BigIntegerField()  # a hash, the same for messages of the same words
    nearest = models.CharField(max_length=64)  # the skill that the router ranked first
    is_done = models.BooleanField(default=False)

    class Meta:
        default_permissions = ["view", "change"]
        indexes = [
            models.Index(fields=["is_done", "turn"], name="inbox_in_order"),
            models.Index(fields=["reason", "is_done", "turn"], name="inbox_by_reason"),
            models.Index(fields=["wording"], name="inbox_by_wording"),
        ]
        verbose_name = _("message to look at")
        verbose_name_plural = _("what to fix next")

    def __str__(self) -> str:
        return f"#{self.pk}"


class ToolSuccess(models.Model):
    """A turn in which a tool succeeded. Steps have no index by name, which every turn would pay."""

    tool = models.TextField()
    turn = models.ForeignKey(Turn, models.CASCADE, related_name="+")

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["tool", "turn"], name="turns_of_a_tool")]

    def __str__(self) -> str:
        return f"{self.tool} #{self.turn_id}"


class Tally(models.Model):
    """A day's sum of one measure. It says nothing of any person, and so outlives erasure."""

    measure = models.CharField(max_length=16)
    day = models.DateField()
    key = models.CharField(max_length=64)  # a skill, or a band of first-token times
    amount = models.BigIntegerField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["measure", "day", "key"], name="one_tally")]
        indexes = [models.Index(fields=["key", "day"], name="tallies_of_a_skill")]

    def __str__(self) -> str:
        return f"{self.day} {self.measure} {self.key}"


class Heartbeat(models.Model):
    """The one row that says when a scheduled task last ran."""

    at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.at)


class Role(models.Model):
    """A ready-made group, and what we gave it. Whatever else it has is the site's own doing."""

    name = models.CharField(max_length=20, primary_key=True)
    group = models.OneToOneField(Group, models.CASCADE, related_name="+")
    granted = models.JSONField(default=list)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class FailedLogins(models.Model):
    key = models.CharField(max_length=64, primary_key=True)  # keyed hash: names can be passwords
    count = models.PositiveIntegerField(default=0)
    last_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.key
