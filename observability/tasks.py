from contextlib import suppress
from typing import Any

from celery import Task, shared_task, signals
from django.db import Error, connection

from accounts.workspaces import jobs
from accounts.workspaces.queues import SCHEDULE, Queue
from observability import heartbeats
from observability.metrics import totals


def _heartbeat(queue: Queue) -> jobs.Job:
    def record() -> None:
        heartbeats.record(queue.value)

    record.__name__ = f"heartbeat_{queue.name.lower()}"
    return jobs.sweep(every=heartbeats.EVERY_SECONDS, queue=queue)(record)


HEARTBEATS = {queue: _heartbeat(queue) for queue in Queue}


@signals.beat_init.connect
def _record_beat(**_signal: Any) -> None:
    with suppress(Error):
        heartbeats.record(heartbeats.BEAT)
    connection.close()


class _InBeat(Task):  # type: ignore[type-arg]
    """Runs where it is started, so that a dead worker is not taken for a dead beat."""

    def apply_async(self, *_arguments: Any, **_options: Any) -> Any:  # type: ignore[override]
        self.run()


@shared_task(name="observability.heartbeat_beat", base=_InBeat)
def heartbeat_beat() -> None:
    _record_beat()


SCHEDULE[heartbeat_beat.name] = {"task": heartbeat_beat.name, "schedule": heartbeats.EVERY_SECONDS}


@signals.worker_ready.connect
def _keep_flushing(**_signal: Any) -> None:
    totals.keep_flushing()
