from accounts.workspaces import jobs
from accounts.workspaces.jobs import failed_jobs
from messaging.audience.imports import conversions, personal_data, runner
from messaging.audience.imports.models import Conversion, Import


@jobs.job("messaging.audience.imports.advance", Import, heavy="contacts")
def advance(source: Import) -> None:
    if runner.advance(source):
        advance.enqueue(source.pk)


@jobs.sweep(
    "messaging.audience.imports.resume",
    every=5,
    when=lambda: [m.objects.filter(status="running") for m in (Import, Conversion)],
)
def resume() -> None:
    for conversion in Conversion.objects.filter(status=Conversion.Status.RUNNING):
        conversions.convert_field_job.enqueue(conversion.pk)
    for source in Import.objects.filter(status=Import.Status.RUNNING):
        dead = failed_jobs.dead().filter(name=advance.name, ids=[source.pk])
        if dead.filter(failed_at__gt=source.changed_at).exists():
            runner.give_up(source)
        else:
            # It was run again since it was given up.
            failed_jobs.dismiss(dead)
            advance.enqueue(source.pk)


@jobs.sweep("messaging.audience.imports.tidy", every=300)
def tidy() -> None:
    runner.expire()
    for source in personal_data.undiscarded():
        advance.enqueue(source.pk)
    personal_data.prune()
