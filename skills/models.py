import re
from typing import Any, Self

from django.core.validators import RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from skills.fields import EmbeddingField
from skills.names import DEMO_ORIGIN, MAX_NAME_LENGTH, NAME_PATTERN

MAX_QUESTION_LENGTH = 500

CONTENT_FIELDS = (
    "description",
    "examples",
    "body",
    "replies",
    "required_tools",
    "metadata",
    "extra_frontmatter",
    "files",
)


class SkillContent(models.Model):
    """What a curator writes: the same fields in a draft and in a published version."""

    description = models.TextField(
        _("description"), blank=True, help_text=_("What the skill does, and when to use it.")
    )
    examples = models.JSONField(_("examples"), default=list, blank=True)
    body = models.TextField(
        _("instructions"), blank=True, help_text=_("Markdown that the model follows.")
    )
    replies = models.JSONField(_("reply templates"), default=list, blank=True)
    required_tools = models.JSONField(_("tools"), default=list, blank=True)
    metadata = models.JSONField(_("metadata"), default=dict, blank=True)
    # Keys that mean nothing to us, as YAML, so that they leave as they came.
    extra_frontmatter = models.TextField(blank=True)
    files = models.JSONField(_("bundled files"), default=dict, blank=True)  # path -> Blob digest

    class Meta:
        abstract = True

    def content(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in CONTENT_FIELDS}

    def set_content(self, content: dict[str, Any]) -> None:
        for name, value in content.items():
            setattr(self, name, value)


class SkillQuerySet(models.QuerySet["Skill"]):
    def live(self) -> Self:
        """The skills that agents may use."""
        return self.filter(published__isnull=False, retired_at=None)

    def published_version(self, name: str) -> "SkillVersion | None":
        named = self.live().filter(name=name) if re.match(NAME_PATTERN, name) else self.none()
        return SkillVersion.objects.filter(pk__in=named.values("published")).first()

    def draft_version(self, name: str) -> "SkillVersion | None":
        """The draft if there is one, and otherwise what is published."""
        named = self.filter(name=name) if re.match(NAME_PATTERN, name) else self.none()
        drafts = named.drafts()
        return drafts[0] if drafts else self.published_version(name)

    def edited(self) -> list["Skill"]:
        """Those in use whose draft is not what is published."""
        same = models.Q(**{name: models.F(f"published__{name}") for name in CONTENT_FIELDS})
        # SQLite compares JSON as text, so the query only narrows them down.
        likely = self.filter(models.Q(published=None) | ~same, retired_at=None)
        return [skill for skill in likely.select_related("published") if skill.has_unpublished_edit]

    def drafts(self) -> list["SkillVersion"]:
        """The unpublished edits that are finished enough to be routed to."""
        return [skill.as_version() for skill in self.edited() if skill.description.strip()]

    def current_names(self) -> dict[str, str]:
        """By former names too, so that a rename does not spoil a team's files."""
        former = SkillVersion.objects.order_by("pk").values_list("name", "skill__name")
        return dict(former) | {name: name for name in self.values_list("name", flat=True)}

    def awaiting_index(self) -> Self:
        return self.live().exclude(indexed=models.F("published"))


class Skill(SkillContent):
    """A skill's identity and its draft. Change it through `skills.registry`."""

    name = models.CharField(
        _("name"),
        max_length=MAX_NAME_LENGTH,
        unique=True,
        validators=[RegexValidator(NAME_PATTERN, _("Use a-z and 0-9, joined by _ or -."))],
    )
    published = models.OneToOneField(
        "SkillVersion", models.SET_NULL, null=True, editable=False, related_name="+"
    )
    # The version whose texts the router matches. It follows `published` once they are embedded.
    indexed = models.OneToOneField(
        "SkillVersion", models.SET_NULL, null=True, editable=False, related_name="+"
    )
    retired_at = models.DateTimeField(_("retired"), null=True, editable=False)
    origin = models.CharField(_("shipped by"), max_length=100, blank=True, editable=False)
    # Catalogue.generation when the draft, and when what agents see, last changed.
    revision = models.BigIntegerField(default=0, editable=False)
    generation = models.BigIntegerField(default=0, editable=False, db_index=True)

    objects = SkillQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        permissions = [("publish_skill", _("Can publish, restore and retire skills"))]
        verbose_name = _("skill")
        verbose_name_plural = _("skills")

    def __str__(self) -> str:
        return f"{self.name} ({_('mock')})" if self.is_mock else self.name

    @property
    def is_mock(self) -> bool:
        return self.origin == DEMO_ORIGIN

    def as_version(self) -> "SkillVersion":
        """The draft in the shape that agents read. It has the number 0, and is never saved."""
        return SkillVersion(skill=self, name=self.name, number=0, **self.content())

    @property
    def has_unpublished_edit(self) -> bool:
        return self.published is None or self.content() != self.published.content()


class SkillVersion(SkillContent):
    """A skill as it was published. Never changed afterwards."""

    skill = models.ForeignKey(
        Skill, models.CASCADE, "versions", db_index=False, verbose_name=_("skill")
    )
    number = models.PositiveIntegerField(_("version"))
    name = models.CharField(_("name"), max_length=MAX_NAME_LENGTH, db_index=True)
    author = models.CharField(_("published by"), max_length=200)
    created_at = models.DateTimeField(_("published"), auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["skill", "number"], name="one_version")]
        verbose_name = _("skill version")
        verbose_name_plural = _("skill versions")

    def __str__(self) -> str:
        return f"{self.name} v{self.number}"


class Blob(models.Model):
    """A bundled file's bytes, shared by every version that carries it."""

    digest = models.CharField(max_length=64, primary_key=True)
    data = models.BinaryField()

    def __str__(self) -> str:
        return self.digest


class HookFailure(models.Model):
    """The last way in which a stage of a version's own hook script failed."""

    version = models.ForeignKey(SkillVersion, models.CASCADE, "hook_failures", db_index=False)
    stage = models.CharField(max_length=20)
    reason = models.TextField()
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "stage"], name="last_failure")]

    def __str__(self) -> str:
        return f"{self.stage}: {self.reason}"


class Example(models.Model):
    """One of the texts that a version is found by, as one embedding model sees it."""

    version = models.ForeignKey(SkillVersion, models.CASCADE, "embedded", db_index=False)
    model = models.CharField(max_length=500)
    position = models.PositiveIntegerField()
    text = models.TextField()
    vector = EmbeddingField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["version", "model", "position"], name="one_vector")
        ]

    def __str__(self) -> str:
        return self.text


class SavedQuestion(models.Model):
    """A message and the skill that should take it. It is for testing, and is never indexed."""

    text = models.CharField(_("question"), max_length=MAX_QUESTION_LENGTH, unique=True)
    skill = models.ForeignKey(
        Skill,
        models.CASCADE,
        null=True,
        blank=True,
        verbose_name=_("right skill"),
        help_text=_("Leave it empty if no skill should take it."),
    )
    origin = models.CharField(_("shipped by"), max_length=100, blank=True, editable=False)

    class Meta:
        ordering = ["id"]
        verbose_name = _("test question")
        verbose_name_plural = _("test questions")

    def __str__(self) -> str:
        return self.text


class Catalogue(models.Model):
    """The one row that every change to skills locks, and that every process watches."""

    generation = models.BigIntegerField(default=0, editable=False)
    embedding_model = models.CharField(
        _("embedding model in use"), max_length=500, blank=True, editable=False
    )
    embedding_dimensions = models.PositiveIntegerField(default=0, editable=False)
    # The cosine that the model gives to unrelated texts: near 0.1 for some, 0.8 for others.
    embedding_floor = models.FloatField(default=0, editable=False)
    threshold = models.FloatField(
        _("confidence threshold"),
        null=True,
        blank=True,
        help_text=_("Below this score no skill is claimed. Leave it empty for the default."),
    )

    class Meta:
        verbose_name = _("routing settings")
        verbose_name_plural = _("routing settings")

    def __str__(self) -> str:
        return str(self._meta.verbose_name)

    @classmethod
    def load(cls, *, lock: bool = False) -> "Catalogue":
        rows = cls.objects.select_for_update() if lock else cls.objects.all()
        return rows.get_or_create(pk=1)[0]
