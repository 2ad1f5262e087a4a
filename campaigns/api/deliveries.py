"""A campaign's deliveries and its publication log."""

from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from django.shortcuts import get_object_or_404
from rest_framework import mixins, serializers

from accounts.workspaces.rest import filters
from accounts.workspaces.rest.serializers import ModelSerializer
from accounts.workspaces.rest.views import ViewSet
from campaigns.models import Campaign
from messaging import reasons
from messaging.audience.models import Destination
from messaging.models import Delivery, LogEntry

M = TypeVar("M", bound=Model)


class CampaignDeliverySerializer(ModelSerializer[Delivery]):
    telegram_id = serializers.IntegerField(allow_null=True)
    message_id = serializers.IntegerField(allow_null=True)
    detail = serializers.SerializerMethodField(help_text="The reason in words.")

    class Meta:
        model = Delivery
        fields = [
            *("id", "telegram_id", "destination", "account", "status", "reason", "detail"),
            *("message_id", "message_ids", "due_at", "finished_at"),
        ]
        read_only_fields = fields

    def get_detail(self, delivery: Delivery) -> str:
        return reasons.explain(delivery.reason)


class DeliveryFilters(filters.FilterSet):
    telegram_id = filters.IntegerFilter(method="by_telegram_id")

    class Meta:
        model = Delivery
        fields = ["status", "reason", "account"]

    def by_telegram_id(self, rows: QuerySet[Delivery], _name: str, value: int) -> Any:
        known = Destination.objects.filter(telegram_id=value).values_list("pk", flat=True)
        return rows.filter(destination_id=known.first() or 0) | rows.filter(asked_id=value)


class OfCampaign(ViewSet[M]):
    area = "campaigns"

    def campaign(self) -> Campaign:
        return get_object_or_404(Campaign.objects.all(), pk=self.kwargs["campaign_id"])


class CampaignDeliveries(mixins.ListModelMixin, OfCampaign[Delivery]):
    """One row for each destination, with what became of its message."""

    model = Delivery
    serializer_class = CampaignDeliverySerializer
    filterset_class = DeliveryFilters

    def get_queryset(self) -> QuerySet[Delivery]:
        rows = Delivery.objects.filter(mailing_id=self.campaign().mailing_id or 0)
        return rows.prefetch_related("destination")


class CampaignLogEntrySerializer(ModelSerializer[LogEntry]):
    class Meta:
        model = LogEntry
        fields = ["id", "delivery", "account", "outcome", "reason", "message_ids", "at"]
        read_only_fields = fields


class CampaignLog(mixins.ListModelMixin, OfCampaign[LogEntry]):
    """The publication log: every attempt, oldest first, with Telegram's own message ids."""

    model = LogEntry
    serializer_class = CampaignLogEntrySerializer
    filterset_fields = ["delivery", "outcome", "account"]

    def get_queryset(self) -> QuerySet[LogEntry]:
        return LogEntry.objects.filter(mailing_id=self.campaign().mailing_id or 0)
