from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _
from rest_framework import serializers

from access.text import plain
from skills.exporting import FILE_NAMES
from skills.formats.incoming import tidy_lines
from skills.models import Skill, SkillVersion
from skills.names import MAX_NAME_LENGTH, NAME_PATTERN
from skills.routing.router import MAX_RESULTS

CONTENT = ["description", "examples", "body", "replies", "required_tools", "metadata", "files"]


class _Lines(serializers.ListField):
    child = serializers.CharField()

    def to_internal_value(self, data: Any) -> list[str]:
        return tidy_lines(super().to_internal_value(data))


class _Strict(serializers.Serializer[Any]):
    """Passed over, a misspelt field would lose its text, and a misspelt `dry_run` would publish."""

    def to_internal_value(self, data: Any) -> Any:
        values = super().to_internal_value(data)
        if unknown := sorted(data.keys() - self.fields.keys()):
            known = ", ".join(name for name, field in self.fields.items() if not field.read_only)
            message = _("There is no such field. There are: %(names)s.") % {"names": known}
            raise serializers.ValidationError(
                {name.encode(errors="replace").decode(): [message] for name in unknown}
            )
        return values


_MOMENT = serializers.DateTimeField()


class _Content(serializers.ModelSerializer[Any]):
    examples = _Lines(required=False)
    replies = _Lines(required=False)
    required_tools = _Lines(required=False)
    metadata = serializers.DictField(child=serializers.CharField(allow_blank=True), required=False)
    files = serializers.DictField(
        child=serializers.CharField(), read_only=True, help_text="Path to SHA-256."
    )

    def to_representation(self, instance: Any) -> dict[str, Any]:
        return _as_json(instance)


def _as_json(row: Skill | SkillVersion) -> dict[str, Any]:
    """The values are JSON already. Passing each through its field was most of a list's time."""
    shape = SkillSerializer if isinstance(row, Skill) else VersionSerializer
    values = {name: getattr(row, name) for name in shape.Meta.fields if name != "publish"}
    for name, value in values.items():
        if isinstance(value, SkillVersion):
            values[name] = _as_json(value)
        elif isinstance(value, datetime):
            values[name] = _MOMENT.to_representation(value)
    return values


class VersionSerializer(_Content):
    class Meta:
        model = SkillVersion
        fields = ["name", "number", "author", "created_at", *CONTENT]


class SkillSerializer(_Strict, _Content):
    """The draft, which is what a write changes, with the published version beside it."""

    name = serializers.RegexField(NAME_PATTERN, max_length=MAX_NAME_LENGTH)
    published = VersionSerializer(read_only=True, allow_null=True)
    has_unpublished_edit = serializers.BooleanField(read_only=True)
    revision = serializers.IntegerField(
        required=False, help_text="Send it back, and the write fails with 409 if it is out of date."
    )
    publish = serializers.BooleanField(write_only=True, default=False)

    def validate_body(self, text: str) -> str:
        return plain(text)

    validate_description = validate_body

    class Meta:
        model = Skill
        fields = [
            *("name", *CONTENT, "revision", "publish"),
            *("has_unpublished_edit", "retired_at", "published"),
        ]


class FilterParameters(serializers.Serializer[None]):
    domain = serializers.CharField(default="", allow_blank=True)
    sector = serializers.CharField(default="", allow_blank=True)
    case_type = serializers.CharField(default="", allow_blank=True)
    required_tool = serializers.CharField(default="", allow_blank=True)


class ListParameters(FilterParameters):
    contains = serializers.CharField(
        default="", allow_blank=True, help_text="In name or description."
    )
    state = serializers.ChoiceField(["published", "draft", "retired"], required=False)


class SearchParameters(FilterParameters):
    q = serializers.CharField(allow_blank=True)
    top_k = serializers.IntegerField(default=5, min_value=1, max_value=MAX_RESULTS)
    previous = serializers.CharField(
        default="", allow_blank=True, help_text="The last turn's skill."
    )


class NearestTextSerializer(serializers.Serializer[None]):
    text = serializers.CharField()
    similarity = serializers.FloatField()


class MatchSerializer(serializers.Serializer[None]):
    name = serializers.CharField()
    description = serializers.CharField()
    score = serializers.FloatField(help_text="Orders the results of one search.")
    confidence = serializers.FloatField(help_text="Comparable with the threshold.")
    domain = serializers.CharField(allow_null=True)
    sector = serializers.CharField(allow_null=True)
    case_type = serializers.CharField(allow_null=True)
    required_tools = serializers.ListField(child=serializers.CharField())
    nearest = NearestTextSerializer(many=True)


class SearchSerializer(serializers.Serializer[None]):
    query = serializers.CharField()
    count = serializers.IntegerField()
    skill = serializers.CharField(allow_null=True, help_text="Null below the threshold.")
    mode = serializers.ChoiceField(["hybrid", "lexical"])
    threshold = serializers.FloatField()
    results = MatchSerializer(many=True)


class ImportParameters(_Strict):
    """A file to import. The options may also be in the query string."""

    file = serializers.FileField()
    dry_run = serializers.BooleanField(default=False)
    draft = serializers.BooleanField(default=False)
    overwrite = serializers.BooleanField(default=False)


class ExportParameters(serializers.Serializer[None]):
    type = serializers.ChoiceField(list(FILE_NAMES), default="zip")
    korean = serializers.BooleanField(default=False)
