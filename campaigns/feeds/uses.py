"""Keeps a feed sound as the files, lists and chats that it names come and go."""

from django.utils.translation import gettext as _

from accounts.workspaces.errors import Conflict
from campaigns import audiences
from campaigns.feeds.models import Feed
from messaging.audience.chats.models import Chat, ChatList
from messaging.audience.models import Segment, Topic
from messaging.media_files import carried_in
from messaging.models import Media


def carrying(media: Media) -> Feed | None:
    return Feed.objects.filter(carried_in(media)).first()


def require_unused(row: Segment | Topic | ChatList) -> None:
    if feed := Feed.objects.filter(audiences.naming(row)).first():
        detail = _("The feed %(name)s uses it. Change that first.") % {"name": feed}
        raise Conflict(detail, code="in_use")


def merge_chats(kept: Chat, duplicate: Chat) -> None:
    audiences.replace_chat(Feed.objects.all(), duplicate, kept)
