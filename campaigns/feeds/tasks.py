from accounts.workspaces import jobs
from campaigns.feeds import polling


@jobs.sweep(every=10)
def check_due() -> None:
    polling.dispatch()
