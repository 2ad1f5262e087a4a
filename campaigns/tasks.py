from django.conf import settings

from accounts.workspaces import jobs
from campaigns import expansion, launching
from campaigns.models import Campaign


@jobs.job(Campaign)
def start(campaign: Campaign) -> None:
    launching.start_due(campaign)


@jobs.job(Campaign)
def expand(campaign: Campaign) -> None:
    expansion.advance(campaign)


@jobs.sweep(every=settings.SWEEP_SECONDS)
def wake_unattended() -> None:
    for job, rows in [
        (start, launching.due()),
        (expand, expansion.unfinished()),
    ]:
        for row_id in rows.values_list("pk", flat=True):
            job.enqueue(row_id)
