from django_filters import IsoDateTimeFilter
from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.workspaces.access import workspace_changes
from accounts.workspaces.models import Alert, Event
from accounts.workspaces.rest import filters
from accounts.workspaces.rest.serializers import ModelSerializer
from accounts.workspaces.rest.views import ViewSet


class EventSerializer(ModelSerializer[Event]):
    class Meta:
        model = Event
        fields = ["id", "kind", "subject_id", "contact_id", "actor", "data", "at"]


class EventFilters(filters.FilterSet):
    since = IsoDateTimeFilter("at", "gte")
    until = IsoDateTimeFilter("at", "lt")

    class Meta:
        model = Event
        fields = ["kind", "subject_id", "contact_id"]


class Events(mixins.ListModelMixin, mixins.RetrieveModelMixin, ViewSet[Event]):
    """What happened in the workspace and who did it, newest first."""

    model = Event
    area = "events"
    serializer_class = EventSerializer
    filterset_class = EventFilters
    ordering = ("-id",)


class AlertSerializer(ModelSerializer[Alert]):
    class Meta:
        model = Alert
        fields = ["id", "key", "message", "opened_at", "resolved_at"]


class AlertFilters(filters.FilterSet):
    open = filters.BooleanFilter("resolved_at", "isnull")


class Alerts(mixins.ListModelMixin, mixins.RetrieveModelMixin, ViewSet[Alert]):
    """Things that somebody should look at, newest first."""

    model = Alert
    area = "workspace"
    serializer_class = AlertSerializer
    filterset_class = AlertFilters
    ordering = ("-id",)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def dismiss(self, request: Request, pk: str) -> Response:
        """Close an alert that has been dealt with."""
        workspace_changes.dismiss(self.get_object(), by=self.actor)
        return self.answer(self.get_object())
