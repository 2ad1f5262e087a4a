from django_filters import CharFilter
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.workspaces.rest import filters
from accounts.workspaces.rest.serializers import Serializer
from accounts.workspaces.rest.views import ViewSet
from campaigns import templates
from campaigns.models import Template
from messaging.api.fields import MessageField


class TemplateSerializer(Serializer):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField(max_length=200)
    message = MessageField(checked=False)
    variables = serializers.ListField(
        child=serializers.CharField(max_length=100),
        max_length=templates.MOST_VARIABLES,
        required=False,
        help_text="Names besides contact fields. `POST messages/` gives their values.",
    )
    created_at = serializers.DateTimeField(read_only=True)


class TemplateFilters(filters.FilterSet):
    name = CharFilter("name", "icontains", help_text="Any part of it.")


class Templates(mixins.ListModelMixin, mixins.RetrieveModelMixin, ViewSet[Template]):
    """Messages kept for reuse. A campaign takes a copy."""

    model = Template
    area = "campaigns"
    serializer_class = TemplateSerializer
    filterset_class = TemplateFilters

    @extend_schema(responses={201: TemplateSerializer})
    def create(self, request: Request) -> Response:
        new, given = Template(workspace=self.workspace), self.valid(TemplateSerializer)
        return self.answer(templates.save(new, by=self.actor, **given), status=201)

    def partial_update(self, request: Request, pk: str) -> Response:
        template, given = self.get_object(), self.valid(TemplateSerializer)
        return self.answer(templates.save(template, by=self.actor, **given))

    def destroy(self, request: Request, pk: str) -> Response:
        templates.delete(self.get_object(), by=self.actor)
        return Response(status=204)
