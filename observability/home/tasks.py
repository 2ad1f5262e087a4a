from accounts.workspaces import jobs
from observability.home import samples


@jobs.sweep(every=60)
def note_sent() -> None:
    samples.note_sent()


@jobs.sweep(every=300)
def note_subscribers() -> None:
    samples.note_subscribers()


@jobs.sweep(every=3600)
def forget_old_samples() -> None:
    samples.forget_old()
