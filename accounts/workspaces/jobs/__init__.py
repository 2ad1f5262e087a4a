"""Declares background jobs.

A job takes ids, can run twice, and may be lost with Redis: whatever must happen is also in a row
that a scheduled sweep finds. Its name is stored in beat's rows and in failed jobs, so changing one
takes a migration.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from celery import Task, shared_task
from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet
from kombu.exceptions import OperationalError as BrokerError
from redis import RedisError

from accounts.workspaces.hooks import Hook
from accounts.workspaces.jobs import failed_jobs, shares, wakeups
from accounts.workspaces.models import Owned
from accounts.workspaces.queues import RATE_LIMITS, SCHEDULE, Queue
from accounts.workspaces.scoping import everywhere, within

log = logging.getLogger(__name__)

Row = TypeVar("Row", bound=Owned)

#: PostgreSQL or Redis is away. That is no job's fault, and the sweeps bring the work back.
OUTAGES = (OperationalError, InterfaceError, RedisError, BrokerError)

#: The queue, and the seconds that a job waited in it.
job_started: Hook[[Queue, float], None] = Hook()

#: The row that a job is about to work on.
row_loaded: Hook[[Owned], None] = Hook()

JOBS: dict[str, "Job"] = {}

#: Builds querysets, or `SELECT`s without parameters, and runs none.
Condition = Callable[[], Sequence[QuerySet[Any] | str]]

#: By the sweep's name: how often `sweeps` tests its condition, and the condition.
CONDITIONAL: dict[str, tuple[float, Condition]] = {}

#: Such a sweep also runs this often whatever its condition says.
_REGARDLESS = 600


def _label(name: str, ids: Sequence[int]) -> str:
    return ":".join([name, *map(str, ids)])


class InBeat(Task):  # type: ignore[type-arg]
    """The base of a scheduled task that runs in beat itself, and needs no worker."""

    def apply_async(self, *_arguments: Any, **_options: Any) -> Any:
        self.run()


class _CoalescedTask(Task):  # type: ignore[type-arg]
    def apply_async(self, args: Any = None, *rest: Any, **options: Any) -> Any:
        # Beat publishes through here too, so its ticks do not pile up behind a dead worker.
        queue = options["queue"] = JOBS[self.name].queue.value
        try:
            if wakeups.mark(queue, _label(self.name, args or ())):
                return super().apply_async(args, *rest, **options)
        except (RedisError, BrokerError):
            log.warning("Redis is unreachable; the sweep will wake %s.", self.name)
        return None


class Job:
    def __init__(self, name: str, run: Callable[..., None], queue: Queue, endless: bool) -> None:
        self.name = name
        self.queue = queue
        self.run = run
        self._endless = endless

        def perform(*ids: int) -> None:
            self._perform(ids)

        self._task = shared_task(name=name, base=_CoalescedTask, rate_limit=RATE_LIMITS[queue])(
            perform
        )
        JOBS[name] = self

    def enqueue(self, *ids: int) -> None:
        """Wake the job once the caller's transaction commits."""
        transaction.on_commit(lambda: self.wake(*ids))

    def wake(self, *ids: int) -> None:
        """At once, and without the database."""
        self._task.apply_async(ids)

    def _perform(self, ids: tuple[int, ...]) -> None:
        with suppress(RedisError):
            waited = wakeups.start(self.queue, _label(self.name, ids))
            if waited is not None:
                job_started(self.queue, waited)
        try:
            with failed_jobs.counting(
                self.name, ids, self._endless, (*OUTAGES, shares.Deferred)
            ) as due:
                if due:
                    self.run(*ids)
        except shares.Deferred:
            pass
        except OUTAGES as error:
            log.warning("%s met an outage: %s", self.name, type(error).__name__)


def named(name: str) -> Job:
    """For a module that cannot import the job, because the job imports it."""
    import_module(f"{name.rpartition('.')[0]}.tasks")
    return JOBS[name]


def sweep(
    name: str, *, every: float, queue: Queue = Queue.BACKGROUND, when: Condition | None = None
) -> Callable[[Callable[[], None]], Job]:
    """A job that beat starts every so many seconds. It sees all workspaces.

    Give a frequent one a `when`, and it is started only while one of those queries has a row.
    """

    def declare(function: Callable[[], None]) -> Job:
        def run() -> None:
            with everywhere():
                function()

        job = Job(name, run, queue, endless=True)
        if when:
            CONDITIONAL[job.name] = (every, when)
        SCHEDULE[job.name] = {"task": job.name, "schedule": _REGARDLESS if when else every}
        return job

    return declare


def job(
    name: str,
    model: type[Row],
    *,
    queue: Queue = Queue.BACKGROUND,
    endless: bool = False,
    heavy: str = "",
) -> Callable[[Callable[[Row], None]], Job]:
    """A job on one row, in its workspace's scope. `enqueue` takes the row's id.

    An `endless` job is listed as a dead letter like any other, but still runs when woken.
    `heavy` names a kind of work: a workspace's jobs of one kind run one at a time in a worker, and
    slow down for other workspaces.
    """

    def declare(function: Callable[[Row], None]) -> Job:
        def run(row_id: int) -> None:
            row = model._base_manager.filter(pk=row_id).first()
            if row is not None:
                row_loaded(row)
                wake = partial(JOBS[name].wake, row_id)
                share = shares.thread(row.workspace_id, _label(name, [row_id]), wake, heavy=heavy)
                with (
                    share if queue is Queue.BACKGROUND else nullcontext(),
                    within(row.workspace_id),
                ):
                    function(row)

        return Job(name, run, queue, endless)

    return declare
