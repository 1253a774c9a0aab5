from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from access.api import Cursor, author_of, may, require
from access.models import Scope
from skills import exporting, registry
from skills.api import serializers as shapes
from skills.formats.readers import read_file
from skills.importing import apply_import, plan_import
from skills.models import Skill
from skills.routing import router
from skills.routing.results import FACETS, Filters

READING_SCOPES = (Scope.SKILLS, Scope.CHAT, Scope.MCP)
PUBLIC_ACTIONS = ("list", "retrieve", "search")
PERMISSIONS = {
    "create": "skills.add_skill",
    "update": "skills.change_skill",
    "partial_update": "skills.change_skill",
    "versions": "skills.view_skill",
    "export": "skills.view_skill",
}
PUBLISH = "skills.publish_skill"


class ByName(Cursor):
    ordering = "name"

    def is_position(self, given: str) -> bool:
        return "\0" not in given


def _checked(shape: type[serializers.Serializer[None]], data: Any) -> dict[str, Any]:
    serializer = shape(data=data)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


@extend_schema_view(list=extend_schema(parameters=[shapes.ListParameters]))
class SkillViewSet(
    mixins.ListModelMixin,
    mixins.RetrieveModelMixin,
    mixins.CreateModelMixin,
    mixins.UpdateModelMixin,
    viewsets.GenericViewSet[Skill],
):
    """Skills. A key without the `skills` scope can only read and search what is published."""

    queryset = Skill.objects.select_related("published")
    serializer_class = shapes.SkillSerializer
    pagination_class = ByName
    lookup_field = "name"
    lookup_value_regex = "@?[a-z0-9_-]+"  # `@search` reaches a skill that is called search.

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        reads = any(may(request, scope, "skills.view_skill") for scope in READING_SCOPES)
        if not (reads and self.action in PUBLIC_ACTIONS):
            require(request, Scope.SKILLS, PERMISSIONS.get(self.action, PUBLISH))

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # A download's type is none of the renderers', and a client may well ask for it.
        return super().perform_content_negotiation(request, force or self.action == "export")

    @property
    def _sees_drafts(self) -> bool:
        return may(self.request, Scope.SKILLS, "skills.view_skill")

    def get_queryset(self) -> QuerySet[Skill]:
        skills = Skill.objects.select_related("published")
        return skills if self._sees_drafts else skills.live()

    def get_object(self) -> Skill:
        return get_object_or_404(self.get_queryset(), name=self.kwargs["name"].removeprefix("@"))

    def get_serializer(self, *args: Any, **kwargs: Any) -> serializers.BaseSerializer[Any]:
        if args and not self._sees_drafts:
            for skill in args[0] if kwargs.get("many") else args[:1]:
                skill.set_content(skill.published.content())
        return super().get_serializer(*args, **kwargs)

    def filter_queryset(self, queryset: QuerySet[Skill, Any]) -> QuerySet[Skill, Any]:
        wanted = _checked(shapes.ListParameters, self.request.query_params)
        at = "" if self._sees_drafts else "published__"
        states = {
            "published": Q(published__isnull=False, retired_at=None),
            "draft": Q(published=None, retired_at=None),
            "retired": Q(retired_at__isnull=False),
        }
        conditions = [states.get(wanted.get("state", ""), Q())]
        conditions += [
            Q((f"{at}metadata__{key}__iexact", wanted[key])) for key in FACETS if wanted[key]
        ]
        if tool := wanted["required_tool"]:
            # SQLite has no JSON containment.
            conditions.append(Q((f"{at}required_tools__icontains", f'"{tool}"')))
        if text := wanted["contains"]:
            conditions.append(Q(name__icontains=text) | Q((f"{at}description__icontains", text)))
        return queryset.filter(*conditions)

    def perform_create(self, serializer: serializers.BaseSerializer[Skill]) -> None:
        self.perform_update(serializer)

    @transaction.atomic
    def perform_update(self, serializer: serializers.BaseSerializer[Skill]) -> None:
        values, author = dict(serializer.validated_data), author_of(self.request)
        skill, publish = serializer.instance or Skill(), values.pop("publish", False)
        if publish or (skill.published and values.get("name", skill.name) != skill.name):
            require(self.request, Scope.SKILLS, PUBLISH)
        for field, value in values.items():
            setattr(skill, field, value)
        registry.save_drafts([skill], author=author)
        if publish:
            registry.publish([skill.pk], author=author)
        serializer.instance = self.get_queryset().get(pk=skill.pk)

    def _as_it_is_now(self) -> Response:
        return Response(self.get_serializer(self.get_object()).data)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def publish(self, request: Request, name: str) -> Response:
        """Make the draft what agents see."""
        registry.publish([self.get_object().pk], author=author_of(request))
        return self._as_it_is_now()

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def retire(self, request: Request, name: str) -> Response:
        """Take the skill from agents. Its versions are kept."""
        registry.retire([self.get_object().pk])
        return self._as_it_is_now()

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def reinstate(self, request: Request, name: str) -> Response:
        """Bring a retired skill back."""
        registry.reinstate([self.get_object().pk])
        return self._as_it_is_now()

    @extend_schema(responses=shapes.VersionSerializer(many=True))
    @action(["GET"], detail=True, pagination_class=None)
    def versions(self, request: Request, name: str) -> Response:
        """Every published version, newest first."""
        versions = self.get_object().versions.order_by("-number")
        return Response(shapes.VersionSerializer(versions, many=True).data)

    @extend_schema(request=None, parameters=[OpenApiParameter("number", int, "path")])
    @action(["POST"], detail=True, url_path=r"versions/(?P<number>[0-9]{1,9})/restore")
    def restore(self, request: Request, name: str, number: str) -> Response:
        """Publish an earlier version again."""
        version = get_object_or_404(self.get_object().versions.all(), number=number)
        registry.restore(version, author=author_of(request))
        return self._as_it_is_now()

    @extend_schema(parameters=[shapes.SearchParameters], responses=shapes.SearchSerializer)
    @action(["GET"], detail=False)
    def search(self, request: Request) -> Response:
        """Rank the published skills for a message, as a turn would."""
        given = _checked(shapes.SearchParameters, request.query_params)
        query, top_k, previous = given.pop("q"), given.pop("top_k"), given.pop("previous")
        routing = router.search(query, top_k=top_k, previous=previous, filters=Filters(**given))
        return Response(routing.as_result(query))

    @extend_schema(request=shapes.ImportParameters, responses=OpenApiTypes.OBJECT)
    @action(["POST"], detail=False, url_path="import", parser_classes=[MultiPartParser])
    def import_file(self, request: Request) -> Response:
        """Import a file, all or nothing. With any error the status is 400."""
        sent = request.query_params.dict() | request.POST.dict() | request.FILES.dict()
        given = _checked(shapes.ImportParameters, sent)
        reading = read_file(given["file"], given["file"].name)
        plan = plan_import(reading, draft=given["draft"], overwrite=given["overwrite"])
        if not (plan.errors or given["dry_run"]):
            apply_import(plan, author=author_of(request))
        return Response(plan.summary(), status=400 if plan.errors else 200)

    @extend_schema(
        parameters=[shapes.ExportParameters], responses={(200, "*/*"): OpenApiTypes.BINARY}
    )
    @action(["GET"], detail=False)
    def export(self, request: Request) -> HttpResponse:
        """Download every skill."""
        given = _checked(shapes.ExportParameters, request.query_params)
        return exporting.download(given["type"], Skill.objects.all(), korean=given["korean"])
