"""What a client reads of a campaign."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.workspaces.rest.serializers import Serializer
from campaigns.api.drafts import DraftSerializer
from campaigns.models import Campaign
from messaging import counts
from messaging.models import Delivery


class CountsSerializer(Serializer):
    def get_fields(self) -> dict[str, Any]:
        return {name: serializers.IntegerField() for name in ["total", *Delivery.Status.values]}


class CampaignSerializer(DraftSerializer):
    id = serializers.IntegerField(read_only=True)
    status = serializers.ChoiceField(Campaign.Status.choices, read_only=True)
    counts = serializers.SerializerMethodField()

    @extend_schema_field(CountsSerializer)
    def get_counts(self, campaign: Campaign) -> dict[str, int]:
        return counts.by_status([campaign.mailing_id or 0])
