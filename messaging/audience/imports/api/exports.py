from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request

from accounts.models import Account
from accounts.workspaces.rest.fields import RelatedField
from accounts.workspaces.rest.serializers import Serializer
from accounts.workspaces.rest.views import ViewSet
from messaging.audience.imports import exports, spreadsheets
from messaging.audience.models import Contact, Segment

CSV: dict[Any, Any] = {(200, "text/csv"): OpenApiTypes.STR}


class ConsentExportSerializer(Serializer):
    account = RelatedField(Account, required=False, help_text="Only this account's people.")


class ContactExportSerializer(ConsentExportSerializer):
    segment = RelatedField(Segment, required=False, help_text="Only this segment's members.")


class Exports(ViewSet[Contact]):
    """CSV files, streamed, and safe to open in a spreadsheet. Each download is in the audit log."""

    model = Contact
    area = "contacts"

    def asked(self, serializer: type[Serializer]) -> Any:
        reader = serializer(data=self.request.query_params.dict())
        reader.is_valid(raise_exception=True)
        return reader.validated_data

    @extend_schema(parameters=[ContactExportSerializer], responses=CSV)
    @action(["GET"], detail=False)
    def contacts(self, request: Request) -> StreamingHttpResponse:
        """Contacts with their statuses, tags, topics and fields. It imports again unchanged."""
        asked = self.asked(ContactExportSerializer)
        content = exports.contacts(self.workspace, **asked, by=self.actor)
        return spreadsheets.download("contacts", content)

    @extend_schema(parameters=[ConsentExportSerializer], responses=CSV)
    @action(["GET"], detail=False)
    def consent(self, request: Request) -> StreamingHttpResponse:
        """Each step of each subscription, oldest first."""
        asked = self.asked(ConsentExportSerializer)
        content = exports.consent(self.workspace, **asked, by=self.actor)
        return spreadsheets.download("consent", content)
