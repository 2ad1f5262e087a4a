from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.workspaces.rest.fields import RelatedField
from accounts.workspaces.rest.serializers import ModelSerializer
from accounts.workspaces.rest.views import ViewSet
from messaging.audience import signups
from messaging.audience.api.contacts import tag_list
from messaging.audience.models import Contact, SignupLink, SourceLink, Topic

_SHARED = ["id", "account", "tags", "topics", "wording", "created_at"]


class SourceLinkSerializer(ModelSerializer[SourceLink]):
    tags = tag_list()
    topics = RelatedField(Topic, many=True, required=False)
    url = serializers.CharField(read_only=True)

    class Meta:
        model = SourceLink
        fields = [*_SHARED, "source", "url"]
        read_only_fields = ["created_at"]
        validators: list[object] = []


class SourceLinks(mixins.ListModelMixin, mixins.RetrieveModelMixin, ViewSet[SourceLink]):
    """Sign-up links for anyone. Each tags those who use it with `source:SOURCE`."""

    model = SourceLink
    area = "contacts"
    serializer_class = SourceLinkSerializer
    filterset_fields = ["account"]

    def get_queryset(self) -> QuerySet[SourceLink]:
        return SourceLink.objects.select_related("account").prefetch_related("topics")

    def create(self, request: Request) -> Response:
        link = signups.publish(**self.valid(SourceLinkSerializer), by=self.actor)
        return self.answer(link, status=201)

    def destroy(self, request: Request, pk: str) -> Response:
        """The address still subscribes people and tags its source, but gives nothing else."""
        signups.withdraw(self.get_object(), by=self.actor)
        return Response(status=204)

    @extend_schema(responses={(200, "image/png"): OpenApiTypes.BINARY})
    @action(["GET"], detail=True)
    def qr(self, request: Request, pk: str) -> HttpResponse:
        """The link as a QR code."""
        return HttpResponse(signups.qr_code(self.get_object().url, "png"), content_type="image/png")


class SignupLinkSerializer(ModelSerializer[SignupLink]):
    tags = tag_list()
    topics = RelatedField(Topic, many=True, required=False)
    expires_at = serializers.DateTimeField(required=False, help_text="In a day, unless given.")

    class Meta:
        model = SignupLink
        fields = [*_SHARED, "external_id", "expires_at", "used_at", "contact"]
        read_only_fields = ["created_at", "used_at", "contact"]


class IssuedLinkSerializer(SignupLinkSerializer):
    url = serializers.CharField(read_only=True, help_text="Shown only this once.")

    class Meta(SignupLinkSerializer.Meta):
        fields = [*SignupLinkSerializer.Meta.fields, "url"]


class SignupLinks(mixins.ListModelMixin, mixins.RetrieveModelMixin, ViewSet[SignupLink]):
    """Single-use links that tie a person, new or subscribed already, to your own user id."""

    model = SignupLink
    area = "contacts"
    serializer_class = SignupLinkSerializer
    filterset_fields = ["account", "external_id"]
    shows_secrets = True

    def get_queryset(self) -> QuerySet[SignupLink]:
        return SignupLink.objects.prefetch_related("topics")

    @extend_schema(responses={201: IssuedLinkSerializer})
    def create(self, request: Request) -> Response:
        link, url = signups.issue(**self.valid(SignupLinkSerializer))
        if link.external_id:
            theirs = Contact.objects.filter(external_id=link.external_id)
            self.about_contacts.update(theirs.values_list("pk", flat=True))
        return Response({**self.answer(link).data, "url": url}, 201)

    def destroy(self, request: Request, pk: str) -> Response:
        signups.withdraw(self.get_object(), by=self.actor)
        return Response(status=204)
