from accounts.workspaces import failed_jobs, jobs
from messaging.audience.imports import running, traces
from messaging.audience.imports.models import Import


@jobs.job(Import)
def advance(source: Import) -> None:
    if running.advance(source):
        advance.enqueue(source.pk)


@jobs.sweep(every=5)
def resume() -> None:
    for source in Import.objects.filter(status=Import.Status.RUNNING):
        dead = failed_jobs.dead().filter(name=advance.name, ids=[source.pk])
        if dead.filter(failed_at__gt=source.changed_at).exists():
            running.give_up(source)
        else:
            # It was run again since it was given up.
            failed_jobs.dismiss(dead)
            advance.enqueue(source.pk)


@jobs.sweep(every=300)
def tidy() -> None:
    running.expire()
    for source in traces.undiscarded():
        traces.discard(source)
    traces.prune_refusals()
