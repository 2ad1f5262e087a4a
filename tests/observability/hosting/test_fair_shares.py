import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from accounts.models import Account
from accounts.workspaces import jobs
from accounts.workspaces.jobs import worker_threads
from accounts.workspaces.models import FailedJob
from accounts.workspaces.quota import heavy_reads, neighbours
from tests.support.api import problem
from tests.support.campaigns import idle_account
from tests.support.workers import wait_for

TREE = {"on": "first_name", "is": "equal", "value": "Ann"}


@pytest.fixture
def slow_job(request):
    """Each run waits for its turn to end. Yields the job, the rows begun, and what ends a run."""
    begun, may_end = [], threading.Semaphore(0)

    @jobs.job(f"tests.{request.node.name}", Account, heavy=getattr(request, "param", ""))
    def job(account):
        begun.append(account.pk)
        assert may_end.acquire(timeout=30)

    yield job, begun, may_end
    del jobs.JOBS[job.name]


def test_a_workspace_leaves_a_thread_for_others_and_all_its_own_jobs_still_run(
    workspace, other_workspace, workers, slow_job, monkeypatch
):
    job, begun, may_end = slow_job
    noisy = [idle_account(workspace, state="halted").pk for _ in range(5)]
    quiet = idle_account(other_workspace, state="halted").pk
    monkeypatch.setattr(workers, "sweep", lambda: None)

    with workers.running():
        worker_threads.total = 4
        for pk in noisy[:3]:
            job.enqueue(pk)
        wait_for(lambda: len(begun) == 3)
        for pk in noisy[3:]:
            job._perform((pk,))
        job.enqueue(quiet)
        wait_for(lambda: len(begun) == 4)
        assert begun[3] == quiet
        may_end.release(2)
        wait_for(lambda: noisy[3] in begun)
        may_end.release(4)
        wait_for(lambda: len(begun) == 6)

    assert sorted(begun) == sorted([*noisy, quiet])
    assert not FailedJob.objects.exists()


@pytest.mark.parametrize("slow_job", ["contacts"], indirect=True)
def test_a_workspaces_heavy_jobs_run_one_at_a_time_and_in_order(
    workspace, other_workspace, workers, slow_job, monkeypatch
):
    job, begun, may_end = slow_job
    first, *later = (idle_account(workspace, state="halted").pk for _ in range(3))
    quiet = idle_account(other_workspace, state="halted").pk
    monkeypatch.setattr(workers, "sweep", lambda: None)

    with workers.running():
        job.enqueue(first)
        wait_for(lambda: begun)
        for pk in later:
            job._perform((pk,))
        job.enqueue(quiet)
        wait_for(lambda: quiet in begun)
        may_end.release(4)
        wait_for(lambda: len(begun) == 4)

    assert begun == [first, quiet, *later]


@pytest.mark.parametrize("slow_job", ["contacts"], indirect=True)
def test_a_heavy_job_rests_without_its_thread_and_then_the_next_is_woken(
    workspace, workers, slow_job, monkeypatch
):
    job, begun, may_end = slow_job
    first, second = (idle_account(workspace, state="halted").pk for _ in range(2))
    monkeypatch.setattr(workers, "sweep", lambda: None)
    monkeypatch.setattr(neighbours, "rest_after", lambda *_: 1)
    may_end.release(2)

    with workers.running():
        job._perform((first,))
        job._perform((second,))
        assert begun == [first]
        wait_for(lambda: begun == [first, second])


def test_heavy_work_shares_a_part_of_the_time_while_another_workspace_is_active(
    api, other_api, workspace, monkeypatch
):
    monkeypatch.setattr(neighbours, "_noted_at", {})
    monkeypatch.setattr(neighbours, "_SHARE", 0.4)

    def rest(work):
        return pytest.approx(neighbours.rest_after(workspace.pk, work, 0.4))

    with time_machine.travel(timezone.now(), tick=False) as clock:
        api.get("workspace/")
        assert rest("contacts") == 0
        other_api.get("workspace/")
        assert [rest("contacts"), rest("contacts")] == [0.6, 0.6]
        assert [rest("updates"), rest("contacts")] == [1.6, 1.6]
        clock.shift(neighbours.ACTIVE_SECONDS + 1)
        assert rest("contacts") == 0
        clock.shift(60)
        other_api.get("workspace/")
        assert rest("contacts") == 0.6


def test_counts_and_exports_of_one_workspace_take_turns(api, other_api, workspace, settings):
    settings.SEGMENT_COUNT_SECONDS = 0.2
    segment = api.post("segments/", {"name": "All", "tree": TREE}).json()["id"]

    def alone(ask):
        with closing(connection):
            return ask()

    with ThreadPoolExecutor() as threads, ExitStack() as running:
        for _ in range(heavy_reads.AT_ONCE):
            running.enter_context(heavy_reads.turn(workspace.pk))
        exporting = threads.submit(alone, lambda: api.get("exports/contacts/").getvalue())
        assert problem(api.get(f"segments/{segment}/count/"), 409)[1] == "count_busy"
        assert problem(api.post("segments/preview/", {"tree": TREE}), 409)[1] == "count_busy"
        settings.SEGMENT_COUNT_SECONDS = 30
        assert other_api.post("segments/preview/", {"tree": TREE}).json() == {"count": 0}
        waiting = threads.submit(
            alone, lambda: api.post("segments/preview/", {"tree": TREE}).json()
        )
        assert not exporting.done()

    assert waiting.result() == {"count": 0}
    assert b"telegram_id" in exporting.result()
    assert api.get(f"segments/{segment}/count/").json() == {"count": 0}
