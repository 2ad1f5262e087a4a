from typing import get_args

from rest_framework import serializers

from accounts.models import Account
from accounts.workspaces.rest import fields
from accounts.workspaces.rest.serializers import ModelSerializer, Serializer
from messaging.audience.chats.models import Chat
from messaging.content import limits
from messaging.content.message import Format
from messaging.models import Media
from messaging.stories import checks, progress
from messaging.stories.models import Story


class StoryContentSerializer(Serializer):
    """A Story without its time, as a campaign has it."""

    account = fields.RelatedField(Account, help_text="A user account.")
    chat = fields.RelatedField(
        Chat, required=False, allow_null=True, help_text="Left out: the account's own profile."
    )
    media = fields.RelatedField(Media, help_text="A photo or a video.")
    caption = serializers.CharField(max_length=limits.SOURCE, required=False, allow_blank=True)
    format = serializers.ChoiceField(get_args(Format), required=False)
    audience = serializers.ChoiceField(Story.Audience.choices, required=False)
    period_hours = serializers.ChoiceField(
        checks.PERIODS, required=False, help_text="Any but 24 needs Telegram Premium."
    )


class NewStorySerializer(StoryContentSerializer):
    publish_at = serializers.DateTimeField(required=False, allow_null=True)


class StorySerializer(ModelSerializer[Story]):
    status = serializers.ChoiceField(Story.Status.choices)
    reason = serializers.SerializerMethodField()
    detail = serializers.SerializerMethodField(help_text="The reason in words.")
    story_id = serializers.IntegerField(allow_null=True, help_text="Telegram's id for it.")
    campaign = serializers.IntegerField(source="campaign_id", allow_null=True)
    published_at = serializers.DateTimeField(allow_null=True)
    expires_at = serializers.DateTimeField(allow_null=True)

    class Meta:
        model = Story
        fields = [
            *("id", "status", "reason", "detail", "account", "chat", "campaign", "media"),
            *("caption", "format", "audience", "period_hours", "publish_at", "story_id"),
            *("published_at", "expires_at", "views", "views_read_at", "created_at"),
        ]
        read_only_fields = fields

    def get_reason(self, story: Story) -> str:
        return progress.reason(story)

    def get_detail(self, story: Story) -> str:
        return progress.explain(story)
