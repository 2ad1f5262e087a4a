import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from accounts.workspaces import shared_redis
from tests.support.stack import clean_environment


@pytest.fixture
def dead_port():
    """Ours, and refusing connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def redis_down(database, settings, dead_port):
    real, settings.CELERY_BROKER_URL = settings.CELERY_BROKER_URL, f"redis://127.0.0.1:{dead_port}"
    shared_redis.client.cache_clear()
    yield
    settings.CELERY_BROKER_URL = real
    shared_redis.client.cache_clear()


@pytest.fixture
def production(tmp_path):
    """The environment that the manual asks for, on this test's servers."""
    return clean_environment(
        tmp_path,
        **{name: os.environ[name] for name in ("DATABASE_URL", "REDIS_URL", "PREGON_KEYS")},
        PREGON_SECRET_KEY=os.environ["PREGON_SECRET_KEY"],
        PREGON_BASE_URL="https://pregon.test",
        PREGON_PROXY_COUNT="1",
        PREGON_METRICS_TOKEN="scraper",
        TELEGRAM_API_ID="1",
        TELEGRAM_API_HASH="0" * 32,
    )


@contextmanager
def _running(name, environment, log):
    command = [sys.executable, "-m", "config", "run", name]
    with log.open("w") as output:
        process = subprocess.Popen(
            command, env=environment, cwd=log.parent, stdout=output, stderr=output
        )
    process.log = log
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


@pytest.fixture
def start(tmp_path):
    """Starts a Procfile process by name. Its output is in the file `log`."""
    with ExitStack() as running:
        yield lambda name, environment: running.enter_context(
            _running(name, environment, tmp_path / f"{name}.log")
        )
