from django.conf import settings

from accounts.workspaces import jobs
from campaigns import expansion, launching, preflight, revisiting, winners
from campaigns.models import Campaign, Correction, Preflight


@jobs.job(Campaign)
def start(campaign: Campaign) -> None:
    launching.start_due(campaign)


@jobs.job(Campaign)
def expand(campaign: Campaign) -> None:
    expansion.advance(campaign)


@jobs.job(Campaign)
def decide(campaign: Campaign) -> None:
    winners.decide(campaign)


@jobs.job(Correction)
def correct(correction: Correction) -> None:
    revisiting.advance(correction)


@jobs.job(Preflight)
def rehearse(row: Preflight) -> None:
    preflight.advance(row)


@jobs.sweep(every=settings.SWEEP_SECONDS)
def wake_unattended() -> None:
    for job, rows in [
        (start, launching.due()),
        (expand, expansion.unfinished()),
        (decide, winners.undecided()),
        (rehearse, preflight.unfinished()),
    ]:
        for row_id in rows.values_list("pk", flat=True):
            job.enqueue(row_id)
    for correction_id in revisiting.needing_work():
        correct.enqueue(correction_id)
