import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from config.stack import leftovers
from config.stack.errors import StackError
from config.stack.home import Home
from config.stack.ports import Ports
from config.stack.procfile import Process
from config.stack.supervision import supervising
from config.stack.waiting import wait_for
from tests.support.stack import clean_environment

IDLE = "sleep 600"


@pytest.fixture
def state(tmp_path):
    state = Home(tmp_path).state(sandbox=True)
    state.create()
    return state


@pytest.fixture
def supervise(state):
    with Ports() as ports:
        environment = clean_environment(state.path.parent)
        yield lambda service, worker: supervising(
            state,
            [Process("service", service)],
            [Process("worker", worker)],
            ports.claim(),
            environment,
        )


def _notes_its_end(name, delay):
    trap = f"sleep {delay}; echo {name} >> ended; exit"
    return f"""sh -c 'trap "{trap}" TERM; touch {name}; while :; do sleep 0.1; done'"""


def test_workers_finish_before_the_services_stop(state, supervise):
    with supervise(_notes_its_end("service", 0), _notes_its_end("worker", 0.5)) as supervisor:
        supervisor.control.start_application()
        marks = [state.run / "worker", state.run / "service"]
        wait_for("both", lambda: all(mark.exists() for mark in marks), supervisor.check_starting)
    assert (state.run / "ended").read_text().split() == ["worker", "service"]


def test_a_process_that_cannot_start_is_reported_with_its_log(supervise):
    with (
        supervise("sh -c 'echo no such setting; exit 1'", IDLE) as supervisor,
        pytest.raises(StackError, match=r"(?s)service keeps stopping.*no such setting"),
    ):
        wait_for("what never comes", lambda: False, supervisor.check_starting)


def test_the_children_of_a_killed_supervisor_are_ended(supervise):
    with supervise(IDLE, IDLE) as supervisor:
        supervisor.control.start_application()
        statuses = supervisor.control.statuses
        wait_for("both", lambda: all(each.pid for each in statuses()), supervisor.check_starting)
        children = [psutil.Process(each.pid) for each in statuses()]
        supervisor.process.kill()
        supervisor.process.wait()
        with pytest.raises(StackError, match="The supervisor died"):
            supervisor.check_alive()
        assert all(map(leftovers.is_alive, children))
    assert not any(map(leftovers.is_alive, children))


def test_a_stranger_with_the_recorded_number_is_left_alone(state):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as stranger:
        leftovers.record(state, stranger.pid)
        leftovers.end(state)
        assert stranger.poll() is None


def test_the_test_servers_go_when_their_process_is_killed():
    script = "from tests.support.servers import ensure; ensure(); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = clean_environment(os.devnull)
    with subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes) as owner:
        owner.stdout.readline()
        [keeper] = psutil.Process(owner.pid).children()
        servers = keeper.children()
        [redis] = [server for server in servers if server.name() != "postgres"]
        folder = Path(redis.cwd()).parent
        owner.kill()
    wait_for("the servers to go", lambda: not leftovers.is_alive(keeper), lambda: None)
    assert not any(map(leftovers.is_alive, servers))
    assert not folder.exists()
