from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from history.citations import with_links
from history.models import Rating, Session, Step, Turn, Upload


class SessionSerializer(serializers.ModelSerializer[Session]):
    id = serializers.CharField(source="external_id", read_only=True)
    user = serializers.CharField(source="user.external_id", read_only=True, allow_null=True)

    class Meta:
        model = Session
        fields = ["id", "user", "title", "turn_count", "created_at", "active_at"]
        read_only_fields = ["turn_count", "created_at", "active_at"]


class UploadSerializer(serializers.ModelSerializer[Upload]):
    sha256 = serializers.CharField(source="digest")

    class Meta:
        model = Upload
        fields = ["id", "turn", "name", "size", "sha256", "length", "pages", "created_at"]


class UploadTextSerializer(UploadSerializer):
    text = serializers.CharField()

    class Meta(UploadSerializer.Meta):
        fields = [*UploadSerializer.Meta.fields, "text"]


class NewUploadsSerializer(serializers.Serializer[None]):
    file = serializers.ListField(child=serializers.FileField())


class RatingSerializer(serializers.ModelSerializer[Rating]):
    class Meta:
        model = Rating
        fields = ["score", "comment", "rated_at"]


class SourceSerializer(serializers.Serializer[None]):
    id = serializers.CharField()
    title = serializers.CharField()
    url = serializers.CharField()


class TurnSerializer(serializers.ModelSerializer[Turn]):
    answer = serializers.SerializerMethodField(help_text="With its citations as Markdown links.")
    sources = serializers.SerializerMethodField()
    uploads = UploadSerializer(many=True, source="files")
    rating = RatingSerializer(allow_null=True)

    class Meta:
        model = Turn
        fields = [
            *("id", "number", "agent", "question", "answer", "status", "error", "skill"),
            *("started_at", "first_token_ms", "sources", "uploads", "rating"),
        ]

    def get_answer(self, turn: Turn) -> str:
        return with_links(turn.answer, turn.cited, turn.pk, self.context["site"])

    @extend_schema_field(SourceSerializer(many=True))
    def get_sources(self, turn: Turn) -> list[dict[str, str]]:
        site = self.context["site"]
        return [
            {"id": source.id, "title": source.title, "url": source.link(turn.pk, site)}
            for source in turn.cited.values()
        ]


class StepSerializer(serializers.ModelSerializer[Step]):
    data = serializers.SerializerMethodField("without_the_prompt")  # type: ignore[assignment]

    class Meta:
        model = Step
        fields = ["kind", "name", "data", "duration_ms", "input_tokens", "output_tokens"]

    def without_the_prompt(self, step: Step) -> dict[str, Any]:
        """Prompts and providers' errors are for staff, in the admin."""
        return {key: value for key, value in step.data.items() if key not in ("prompt", "error")}


class TurnStepsSerializer(TurnSerializer):
    steps = StepSerializer(many=True)

    class Meta(TurnSerializer.Meta):
        fields = [*TurnSerializer.Meta.fields, "steps"]
