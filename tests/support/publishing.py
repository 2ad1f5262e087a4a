"""Stories and feeds, for tests of them and for the console's walk. PYTEST_DONT_REWRITE"""

from datetime import timedelta

import pytest
from django.utils import timezone

from accounts import limits
from accounts.models import Account
from campaigns.feeds.models import Feed
from campaigns.models import Campaign
from messaging.audience.chats import syncs
from messaging.audience.chats.models import Chat
from messaging.stories.models import Story
from tests.support.media import stored
from tests.support.samples import PAGE_MODELS, sample

PAGE_MODELS["links_views"] = Campaign


@pytest.fixture
def author(connect, sandbox, unlimited, monkeypatch):
    """A connected user account with Premium, which neither side paces."""
    monkeypatch.setattr(limits, "USER_RATE", 100)
    monkeypatch.setattr(limits, "GROUP_GAP", 0)
    account = connect("user", premium=True, messages_per_second=100)
    sandbox.change_account(account.telegram_id, premium=True)
    return account


@pytest.fixture
def administer(sandbox, workers, hear):
    """A chat at the sandbox that these accounts administer, as they come to know it."""

    def administer(*accounts, kind="channel", **fields):
        chat_id = sandbox.add_chat(kind, [each.telegram_id for each in accounts], **fields)
        for account in accounts:
            hear(account) if account.is_bot else syncs.ask(account)
        known = Chat.objects.filter(telegram_id=chat_id)
        workers.drain(until=lambda: known.filter(rights__isnull=False).count() == len(accounts))
        return known.get()

    return administer


@sample(Story)
def story_sample(workspace, mark):
    return Story.objects.create(
        workspace=workspace,
        account=Account.objects.create(workspace=workspace, kind="user", name=mark),
        media=stored(workspace, name=f"{mark}.jpg"),
        caption=mark,
        publish_at=timezone.now() + timedelta(days=1),
    )


@sample(Feed)
def feed_sample(workspace, mark):
    feed = Feed.objects.create(
        workspace=workspace,
        name=mark,
        url=f"https://news.test/{mark}",
        message={"text": mark, "format": "plain"},
        paused=True,
    )
    feed.items.create(workspace=workspace, key="1", title=mark, outcome="backlog")
    return feed
