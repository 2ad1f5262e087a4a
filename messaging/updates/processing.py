"""Takes batches from the queue through the stages. An update that fails does so alone."""

import logging
import time
from collections.abc import Sequence

from django.db import OperationalError, transaction

from accounts.models import Account
from accounts.workspaces import jobs, sql
from accounts.workspaces.queues import Queue, shutting_down
from messaging.audience import locks
from messaging.updates import dead_letters, queue
from messaging.updates.batch import STAGES, Batch, Stage, run_stages
from messaging.updates.queue import Priority

log = logging.getLogger(__name__)

#: So many are quick enough for the urgent queue's workers. More go to `background`.
FEW = 25
_FIRST_BATCH = 200
_LARGEST_BATCH = 1000
#: A stop from somebody in a batch waits for its end, so batches are sized to take this long.
_BATCH_SECONDS = 0.22
#: After this long an account goes to the back of the jobs' queue, behind any other.
_TURN_SECONDS = 1.0
#: Other work holds a contact or an update for about a batch's time.
_PAUSE_SECONDS = 0.02

# A crowd fills tables faster than their statistics follow. Every stage goes by keys.
_SETTINGS = f"{locks.GIVE_WAY}; SET LOCAL enable_seqscan = off"


def wake(account: Account, count: int = 1, priority: Priority = Priority.OTHER) -> None:
    quick = count <= FEW or priority < Priority.OTHER
    (process_next_job if quick else process_backlog_job).enqueue(account.pk)


def process_next(account: Account) -> bool:
    """Presses, stops and a few more. True: others may be waiting."""
    if not _process(account, queue.next_ids(account, FEW, Priority.STOP)):
        _process(account, queue.next_ids(account, FEW))
    return bool(queue.next_ids(account, 1))


def process_backlog(account: Account) -> bool:
    """True: call it again. It leaves the work to any other worker that it finds there."""
    size, deadline = _FIRST_BATCH, time.monotonic() + _TURN_SECONDS
    for pk in queue.due_retries(account).values_list("pk", flat=True)[:FEW]:
        _process_alone(account, pk)
    while time.monotonic() < deadline and not shutting_down.is_set():
        pressing = _process(account, queue.next_ids(account, size // 4, Priority.STOP))
        began = time.monotonic()
        taken = _process(account, queue.next_ids(account, size))
        if not (pressing or taken):
            return queue.due_retries(account).exists()
        fitting = taken * _BATCH_SECONDS / (time.monotonic() - began)
        size = int(max(2 * FEW, min(fitting, 2 * size, _LARGEST_BATCH)))
    return True


def process_waiting(account: Account, *, seconds: float) -> None:
    """Returns once each update that waits now has been processed or has failed, or time is up."""
    last = queue.waiting(account).order_by("-pk").values_list("pk", flat=True).first()
    deadline = time.monotonic() + seconds
    while last and queue.waiting(account).filter(pk__lte=last).exists():
        if time.monotonic() > deadline:
            return
        if not _process(account, queue.next_ids(account, _FIRST_BATCH)):
            time.sleep(_PAUSE_SECONDS)


def is_outage(error: Exception) -> bool:
    """Django counts a value that is too large for an index as operational too. It is none."""
    if isinstance(error, OperationalError):
        state = getattr(error.__cause__, "sqlstate", None)
        return state is None or state[:2] in ("08", "53", "57", "58")
    return isinstance(error, jobs.OUTAGES)


def _process(account: Account, ids: Sequence[int]) -> int:
    """How many it took. A batch that fails is halved until the fault stands alone."""
    if not ids:
        return 0
    try:
        return _run(account, ids, STAGES, last=True)
    except Exception as error:
        if is_outage(error):
            raise
        if len(ids) == 1:
            return 1 if locks.gave_way(error) else _process_alone(account, ids[0])
    half = len(ids) // 2
    return _process(account, ids[:half]) + _process(account, ids[half:])


def _process_alone(account: Account, pk: int) -> int:
    """A transaction for each stage, so that one that fails undoes no other."""
    contact, *stages = STAGES
    failure: tuple[str, Exception] | None = None
    for stage in [contact, *stages]:
        try:
            if not _run(account, [pk], list(dict.fromkeys([contact, stage])), last=False):
                return 0
        except Exception as error:
            if is_outage(error):
                raise
            if locks.gave_way(error):
                return 1
            log.exception("The stage “%s” failed for update %s.", stage.name, pk)
            failure = failure or (stage.name, error)
            if stage.required:
                break
    if failure is None:
        queue.delete([pk])
    elif queue.fail(pk, *failure):
        dead_letters.alert(account)
    return 1


def _run(account: Account, ids: Sequence[int], stages: Sequence[Stage], *, last: bool) -> int:
    """How many it locked. Before the `last` stages, one that is put off counts as none."""
    with transaction.atomic():
        sql.run(_SETTINGS)
        if not (items := queue.lock(ids)):
            return 0
        run_stages(stages, Batch.read(account, items))
        through = [item for item in items if not item.put_off]
        if last:
            queue.delete(item.id for item in through)
        else:
            queue.save_progress(through)
    if not through:
        time.sleep(_PAUSE_SECONDS)
    return len(items if last else through)


@jobs.job("messaging.updates.process_next", Account, queue=Queue.HIGH, endless=True)
def process_next_job(account: Account) -> None:
    if process_next(account):
        process_backlog_job.enqueue(account.pk)


@jobs.job("messaging.updates.process_backlog", Account, endless=True, heavy="updates")
def process_backlog_job(account: Account) -> None:
    if process_backlog(account):
        process_backlog_job.enqueue(account.pk)
