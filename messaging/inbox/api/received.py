"""Files that people sent, and stretches in which messages may have been missed."""

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.workspaces.rest.serializers import ModelSerializer
from accounts.workspaces.rest.views import ViewSet
from messaging.inbox import attachments, gaps
from messaging.inbox.api.serializers import AttachmentSerializer
from messaging.inbox.models import Attachment, Gap


class Attachments(mixins.RetrieveModelMixin, ViewSet[Attachment]):
    """What came with a message in a conversation."""

    model = Attachment
    area = "conversations"
    serializer_class = AttachmentSerializer
    reading_actions = ("fetch",)

    @extend_schema(request=None, responses={202: AttachmentSerializer})
    @action(["post"], detail=True)
    def fetch(self, request: Request, pk: str) -> Response:
        """Have the file fetched from Telegram. Its status becomes `stored` in a few seconds."""
        attachment = self.get_object()
        self.about_contacts.add(attachment.entry.conversation.contact_id)
        attachments.want(Attachment.objects.filter(pk=attachment.pk))
        return self.answer(self.get_object(), status=202)

    @extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY})
    @action(["get"], detail=True)
    def content(self, request: Request, pk: str) -> StreamingHttpResponse:
        """The file itself. Until it is `stored`, the answer is 409."""
        return attachments.download(self.get_object())


class GapSerializer(ModelSerializer[Gap]):
    class Meta:
        model = Gap
        fields = read_only_fields = ["id", "account", "since", "until", "dismissed"]


class Gaps(mixins.ListModelMixin, mixins.RetrieveModelMixin, ViewSet[Gap]):
    """Stretches that Telegram could not replay. Messages from them may be missing."""

    model = Gap
    area = "conversations"
    serializer_class = GapSerializer
    filterset_fields = ["account", "dismissed"]
    ordering = ("-id",)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def dismiss(self, request: Request, pk: str) -> Response:
        """Take it off the top of the inbox, and resolve its alert."""
        gap = self.get_object()
        gaps.dismiss(gap, by=self.actor)
        return self.answer(gap)
