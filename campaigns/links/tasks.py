from accounts.workspaces import jobs
from accounts.workspaces.queues import Queue
from campaigns.links import channel_views
from campaigns.models import Campaign


@jobs.job(Campaign, queue=Queue.SYNC)
def read_views(campaign: Campaign) -> None:
    channel_views.read(campaign)


@jobs.sweep(every=300)
def read_due_views() -> None:
    for campaign_id in channel_views.due():
        read_views.enqueue(campaign_id)
