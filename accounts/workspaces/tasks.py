from django.conf import settings

from accounts.workspaces import failed_jobs, jobs, quota
from accounts.workspaces.access import authenticators


@jobs.sweep(every=settings.SWEEP_SECONDS)
def retry_failed_jobs() -> None:
    for failed in failed_jobs.due():
        if job := jobs.JOBS.get(failed.name):
            job.enqueue(*failed.ids)


@jobs.sweep(every=10)
def squash_quota() -> None:
    quota.squash()


@jobs.sweep(every=600)
def seal_authenticators() -> None:
    authenticators.seal_plain()
