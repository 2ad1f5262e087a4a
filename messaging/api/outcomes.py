from rest_framework import serializers

from accounts.workspaces.rest.serializers import Serializer
from messaging.models import Delivery


class OutcomeSerializer(Serializer):
    """What became of a delivery."""

    id = serializers.IntegerField()
    account = serializers.IntegerField(source="account_id", allow_null=True)
    telegram_id = serializers.IntegerField(allow_null=True)
    status = serializers.ChoiceField(Delivery.Status.choices)
    reason = serializers.CharField(allow_blank=True)
    message_id = serializers.IntegerField(allow_null=True)
    finished_at = serializers.DateTimeField(allow_null=True)
