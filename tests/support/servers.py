"""A throwaway PostgreSQL and Redis for one pytest process.

They belong to a keeper process, which stops and removes them when its standard input closes.
That happens however pytest ends, even by `kill -9`.
"""

import atexit
import functools
import json
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


@functools.cache
def ensure() -> dict[str, str]:
    """DATABASE_URL and REDIS_URL of this process's servers, which the first call starts."""
    keeper = subprocess.Popen(
        [sys.executable, "-m", "tests.support.servers"],
        cwd=CHECKOUT,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    atexit.register(keeper.communicate)
    urls = keeper.stdout.readline()
    if not urls:
        raise RuntimeError("The test servers did not start; the reason is on standard error.")
    return json.loads(urls)


def _keep():
    from config.stack.ports import Ports
    from config.stack.postgres import Postgres
    from config.stack.redis import Redis

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="pregon-test-")))
        folder.chmod(0o711)
        ports = cleanup.enter_context(Ports())
        postgres = Postgres(folder / "postgres", ports.claim(), secrets.token_hex(), durable=False)
        redis = Redis(folder / "redis", ports.claim(), secrets.token_hex())
        _serve(redis, signal.SIGKILL, cleanup)
        _serve(postgres, signal.SIGQUIT, cleanup)
        postgres.create_database()
        print(json.dumps({"DATABASE_URL": postgres.url, "REDIS_URL": redis.url}), flush=True)
        sys.stdin.read()


def _serve(server, stop_signal, cleanup):
    from config.stack.waiting import wait_for

    command = server.prepare()
    log = server.folder.with_suffix(".log")
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=server.folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    cleanup.callback(process.wait)
    cleanup.callback(process.send_signal, stop_signal)

    def check():
        if process.poll() is not None:
            sys.exit(log.read_text())

    wait_for(server.folder.name, server.answers, check)


if __name__ == "__main__":
    _keep()
