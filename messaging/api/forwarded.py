from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Account
from accounts.workspaces.rest.serializers import Serializer
from accounts.workspaces.rest.views import ViewSet
from messaging import forwarded


class ReceiptSerializer(Serializer):
    taken = serializers.IntegerField()
    repeated = serializers.IntegerField(help_text="Their `update_id` had come before.")
    ignored = serializers.IntegerField(help_text="Of kinds that Pregon has no use for.")


class ForwardedUpdates(ViewSet[Account]):
    model = Account
    area = "contacts"
    serializer_class = ReceiptSerializer

    @extend_schema(request=OpenApiTypes.ANY, responses={200: ReceiptSerializer})
    def create(self, request: Request, account_id: str) -> Response:
        """Forward a send-only bot's Bot API update, or a list of up to 1,000, as they came."""
        account = get_object_or_404(Account.objects, pk=account_id)
        return self.answer(forwarded.take_in(account, request.data))
