"""Conversations over REST. What a caller cannot reach does not exist for it."""

from functools import cached_property
from typing import Any

from asgiref.sync import async_to_sync
from django.conf import settings
from django.core.exceptions import TooManyFilesSent
from django.db import transaction
from django.db.models import Prefetch, QuerySet
from django.http import FileResponse
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics, mixins
from rest_framework.exceptions import NotFound
from rest_framework.generics import get_object_or_404
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from access.api import Cursor, caller_of
from access.caller import Caller, checked_id
from access.errors import Refusal
from access.keys import require_scope
from access.models import EndUser, Scope
from history import sessions, uploads
from history.api import serializers as shapes
from history.downloads import as_download
from history.erasure import erase_sessions, erase_users
from history.models import Rating, Session, Turn, Upload
from history.uploads import File

ACTING_USER = OpenApiParameter(
    "X-User-Id", location="header", description="Reach only this user's sessions."
)


class NewestFirst(Cursor):
    ordering = "-id"


class InOrder(Cursor):
    ordering = "id"


class ByNumber(Cursor):
    ordering = "number"


@extend_schema(parameters=[ACTING_USER])
class HistoryView(generics.GenericAPIView[Any]):
    chat_methods: tuple[str, ...] = ()  # what a key with only the chat scope may do

    @cached_property
    def caller(self) -> Caller:
        caller = caller_of(self.request, "history.chat")
        in_chat = [Scope.CHAT] if self.request.method in self.chat_methods else []
        require_scope(caller, Scope.HISTORY, *in_chat)
        return caller.in_session(self.named("session"), caller.user)

    def named(self, kind: str) -> str | None:
        """An id that a path cannot carry, such as `..`, is given as `-` there and as `?id=`."""
        given = self.kwargs.get(kind, "")
        return checked_id(self.request.query_params.get("id", given) if given == "-" else given)

    @cached_property
    def session(self) -> Session:
        reach = sessions.within_reach(self.caller).select_related("user")
        return get_object_or_404(reach, external_id=self.caller.session)

    @property
    def turns(self) -> QuerySet[Turn]:
        files = Prefetch("uploads", to_attr="files")  # A list: a manager for each turn is slow.
        return self.session.turns.select_related("rating").prefetch_related(files)

    def get_serializer_context(self) -> dict[str, Any]:
        return {"site": self.request.build_absolute_uri("/").rstrip("/")}


class SessionList(mixins.ListModelMixin, HistoryView):
    queryset = Session.objects.none()
    serializer_class = shapes.SessionSerializer
    pagination_class = NewestFirst

    def get_queryset(self) -> QuerySet[Session]:
        return sessions.within_reach(self.caller).select_related("user")

    def get(self, request: Request) -> Response:
        """The client's sessions, newest first."""
        return self.list(request)


class SessionDetail(HistoryView):
    serializer_class = shapes.SessionSerializer

    def get(self, request: Request, session: str) -> Response:
        return Response(self.get_serializer(self.session).data)

    def patch(self, request: Request, session: str) -> Response:
        """Give it a title."""
        change = self.get_serializer(self.session, data=request.data, partial=True)
        change.is_valid(raise_exception=True)
        # Saving the whole row would undo a turn that began meanwhile.
        Session.objects.filter(pk=self.session.pk).update(**change.validated_data)
        vars(self.session).update(change.validated_data)
        return Response(change.data)

    def delete(self, request: Request, session: str) -> Response:
        """Erase it, with its turns, files, ratings and pending action."""
        erase_sessions(Session.objects.filter(pk=self.session.pk))
        return Response(status=204)


class UserDetail(HistoryView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, user: str) -> Response:
        """Erase a user, with their sessions and what agents remember of them."""
        name = self.named("user")
        users = EndUser.objects.filter(client=self.caller.client_id, external_id=name)
        if self.caller.user not in (None, name) or not erase_users(users):
            raise NotFound
        return Response(status=204)


class TurnList(mixins.ListModelMixin, HistoryView):
    queryset = Turn.objects.none()
    serializer_class = shapes.TurnSerializer
    pagination_class = ByNumber

    def get_queryset(self) -> QuerySet[Turn]:
        return self.turns

    def get(self, request: Request, session: str) -> Response:
        """Oldest first."""
        return self.list(request)


class TurnDetail(HistoryView):
    serializer_class = shapes.TurnStepsSerializer

    def get(self, request: Request, session: str, pk: int) -> Response:
        """With its steps."""
        return Response(self.get_serializer(get_object_or_404(self.turns, pk=pk)).data)


class TurnRating(HistoryView):
    serializer_class = shapes.RatingSerializer
    chat_methods = ("POST", "DELETE")

    def post(self, request: Request, session: str, pk: int) -> Response:
        """Rate a turn: 1 or -1. It replaces an earlier rating."""
        turns = self.session.turns.select_for_update().only("pk")
        given = self.get_serializer(data=request.data)
        given.is_valid(raise_exception=True)
        with transaction.atomic():
            rating = Rating(turn=get_object_or_404(turns, pk=pk), **given.validated_data)
            rating.save()
        return Response(self.get_serializer(rating).data)

    def delete(self, request: Request, session: str, pk: int) -> Response:
        Rating.objects.filter(turn=get_object_or_404(self.session.turns, pk=pk)).delete()
        return Response(status=204)


class UploadList(mixins.ListModelMixin, HistoryView):
    queryset = Upload.objects.none()
    serializer_class = shapes.UploadSerializer
    pagination_class = InOrder
    parser_classes = [MultiPartParser]
    chat_methods = ("POST",)

    def get_queryset(self) -> QuerySet[Upload]:
        return Upload.objects.accepted().filter(session=self.session)

    def get(self, request: Request, session: str) -> Response:
        """Oldest first."""
        return self.list(request)

    @extend_schema(
        request=shapes.NewUploadsSerializer, responses={201: shapes.UploadSerializer(many=True)}
    )
    def post(self, request: Request, session: str) -> Response:
        """Add files, which the session's next turn brings. It makes the session if need be."""
        sessions.find(self.caller)  # Another user's is refused before any file is read.
        try:
            given = [file for _field, files in request.FILES.lists() for file in files]
        except TooManyFilesSent:  # Django's own limit, which would answer with a bare page.
            raise uploads.too_many() from None
        if not given or self.caller.session is None:
            raise Refusal(_("Send the files as multipart form data, to a session's id."))
        if len(given) > settings.MAX_UPLOADS_A_TURN:
            raise uploads.too_many()
        files = [async_to_sync(File.of_bytes)(file.name or "", file.read()) for file in given]
        kept = uploads.keep_all(self.caller, files)
        return Response(self.get_serializer(kept, many=True).data, status=201)


class UploadDetail(HistoryView):
    serializer_class = shapes.UploadTextSerializer
    chat_methods = ("DELETE",)

    def get(self, request: Request, session: str, pk: int) -> Response:
        """With its text."""
        return Response(self.get_serializer(get_object_or_404(self.session.uploads, pk=pk)).data)

    def delete(self, request: Request, session: str, pk: int) -> Response:
        """Take back a file that no turn has brought yet."""
        if not uploads.waiting(self.session.pk).filter(pk=pk).delete()[0]:
            raise NotFound
        return Response(status=204)


class UploadFile(HistoryView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """A caller who accepts only the file's type would be refused for not accepting JSON."""
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    def get(self, request: Request, session: str, pk: int) -> FileResponse:
        """As it was sent."""
        return as_download(get_object_or_404(self.session.uploads, pk=pk))
