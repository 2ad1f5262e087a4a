from collections.abc import Callable
from typing import Any

from django_filters import CharFilter, IsoDateTimeFilter
from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.workspaces.rest import filters
from accounts.workspaces.rest.views import ViewSet
from campaigns import control, drafting, launching
from campaigns.api import answers, drafts
from campaigns.models import Campaign

_takes_nothing = extend_schema(request=None)
_verb = action(detail=True, methods=["post"])


class CampaignFilters(filters.FilterSet):
    name = CharFilter("name", "icontains", help_text="Any part of it.")
    since = IsoDateTimeFilter("created_at", "gte")
    until = IsoDateTimeFilter("created_at", "lt")

    class Meta:
        model = Campaign
        fields = ["status", "lane", "series", "reason"]


class Campaigns(mixins.ListModelMixin, mixins.RetrieveModelMixin, ViewSet[Campaign]):
    """Campaigns, newest first."""

    model = Campaign
    area = "campaigns"
    serializer_class = answers.CampaignSerializer
    filterset_class = CampaignFilters
    ordering = ("-id",)

    @extend_schema(request=drafts.NewCampaignSerializer, responses={201: serializer_class})
    def create(self, request: Request) -> Response:
        """Save a campaign and, unless it is a `draft`, launch it."""
        given = self.valid(drafts.NewCampaignSerializer)
        stays_draft = given.pop("draft")
        campaign = drafting.create(self.workspace, by=self.actor, **given)
        if not stays_draft:
            launching.launch(campaign, by=self.actor)
        return self.answer(campaign, status=201)

    def _apply(self, operation: Callable[..., object], **arguments: Any) -> Response:
        campaign = self.get_object()
        operation(campaign, by=self.actor, **arguments)
        return self.answer(campaign)

    @_takes_nothing
    @_verb
    def launch(self, request: Request, pk: str) -> Response:
        """Send a draft, or schedule it. Launching twice launches once."""
        return self._apply(launching.launch)

    @_takes_nothing
    @_verb
    def pause(self, request: Request, pk: str) -> Response:
        """Stop the campaign, and its edits or recall, within two seconds."""
        return self._apply(control.pause)

    @_takes_nothing
    @_verb
    def resume(self, request: Request, pk: str) -> Response:
        """Go on after a pause, or release a held campaign."""
        return self._apply(control.resume)

    @_takes_nothing
    @_verb
    def cancel(self, request: Request, pk: str) -> Response:
        """Stop for good. What has been sent stays."""
        return self._apply(control.cancel)
