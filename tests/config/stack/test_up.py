"""The life of one home. It is a single test because each start of the stack takes seconds."""

import signal
import stat
from urllib.parse import urlsplit

import psutil
import psycopg
import pytest

from accounts.workspaces.queues import Queue
from config.stack.leftovers import is_alive
from tests.support.stack import Stack


@pytest.mark.timeout(600)
def test_a_home_outlives_its_processes_and_leaves_none_behind(tmp_path):
    closed = tmp_path / "closed to others"
    closed.mkdir(mode=0o700)
    home = closed / ("long " * 25) / "100% it's; #home"
    with Stack(home=home, copies={"normal": 2}) as stack:
        first = stack.info
        _each_queue_has_its_workers(stack)
        _secrets_are_private(stack)
        _a_second_up_is_refused(stack)
        assert stack.pregon("migrate", "--check").returncode == 0
        stack.sql("CREATE TABLE kept AS SELECT 'still here' AS note")
        bot = stack.sandbox.post("/bots", {})
        _the_killed_come_back(stack, "background", "postgres", "redis", "sandbox")

        orphans = _everything(stack)
        stack.process.kill()
        stack.process.wait()
        stack.copies = dict.fromkeys(("beat", "high", "normal", "listen", "story", "sync"), 0)
        stack.start()
        assert not any(map(is_alive, orphans))
        assert stack.sql("SELECT note FROM kept") == [("still here",)]
        assert stack.sandbox.post("/bots", {})["id"] != bot["id"]
        for name in ("api_key", "username", "password"):
            assert stack.info[name] == first[name]

        processes = _everything(stack)
        assert stack.stop() == 0
        assert not any(map(is_alive, processes))
        assert not (home / "sandbox.json").exists()
        refusal = stack.pregon("migrate")
        assert refusal.returncode == 1
        assert "is not running. Start it with `pregon up --sandbox`" in refusal.stderr
    assert stat.S_IMODE(closed.stat().st_mode) == 0o700


def _everything(stack):
    return psutil.Process(stack.process.pid).children(recursive=True)


def _command_lines(stack):
    lines = (process.as_dict(["cmdline"])["cmdline"] for process in _long_lived(stack))
    return [" ".join(words or []) for words in lines]


def _long_lived(stack):
    [supervisor] = psutil.Process(stack.process.pid).children()
    return [supervisor, *supervisor.children()]


def _each_queue_has_its_workers(stack):
    lines = _command_lines(stack)
    workers = {queue.value: sum(f"-Q {queue.value} " in line for line in lines) for queue in Queue}
    assert workers == {queue.value: 1 for queue in Queue} | {"broadcast:normal": 2}


def _secrets_are_private(stack):
    info = stack.info
    secrets = [urlsplit(info[name]).password for name in ("database_url", "redis_url")]
    secrets += [info["password"], info["api_key"]]
    assert not [secret for secret in secrets if secret in "\n".join(_command_lines(stack))]
    for file in ("sandbox.json", "sandbox/credentials.json", "sandbox/keys", "sandbox/secret_key"):
        assert stat.S_IMODE((stack.home / file).stat().st_mode) == 0o600
    with pytest.raises(psycopg.OperationalError, match="password"):
        psycopg.connect(info["database_url"], password="a guess")
    assert stack.sql("SHOW fsync") == [("on",)]
    assert stack.sql("SHOW listen_addresses") == [("127.0.0.1",)]


def _a_second_up_is_refused(stack):
    second = stack.pregon("up")
    assert second.returncode == 1
    assert f"already running from {stack.home}, as process {stack.process.pid}" in second.stderr
    assert (stack.home / "sandbox.json").exists()


def _the_killed_come_back(stack, *names):
    killed = {name: stack.signal(name, signal.SIGKILL) for name in names}
    stack.wait_until(lambda: all(stack.pids(name) not in ([], killed[name]) for name in names))
    stack.wait_until(lambda: _answers(stack), "PostgreSQL and the sandbox to answer again")


def _answers(stack):
    try:
        return stack.sql("SELECT note FROM kept") and stack.sandbox.get("/violations")
    except (psycopg.OperationalError, OSError):
        return False
