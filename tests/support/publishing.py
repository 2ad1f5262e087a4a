"""Stories and feeds, for tests of them and for the console's walk. PYTEST_DONT_REWRITE"""

from datetime import timedelta

from django.utils import timezone

from accounts.models import Account
from campaigns.feeds.models import Feed
from campaigns.models import Campaign
from messaging.stories.models import Story
from tests.support.media import stored
from tests.support.samples import PAGE_MODELS, sample

PAGE_MODELS["links_views"] = Campaign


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
