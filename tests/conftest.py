"""Starts this process's own PostgreSQL and Redis, then Django, then the fixtures in `support`."""

import base64
import gc
import os
import secrets
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import django

from tests.support import servers

# Most of the heap is classes that never die. Looking through them less often saves minutes.
gc.set_threshold(50_000, 20, 20)

_home = tempfile.TemporaryDirectory(prefix="pregon-test-")
_key = base64.b64encode(secrets.token_bytes(32)).decode()

for _name in [name for name in os.environ if name.startswith(("PREGON_", "TELEGRAM_", "SENTRY_"))]:
    del os.environ[_name]
os.environ.update(
    servers.ensure(),
    DJANGO_SETTINGS_MODULE="config.settings",
    PREGON_HOME=_home.name,
    PREGON_LOCAL="1",
    PREGON_SECRET_KEY=secrets.token_urlsafe(50),
    PREGON_KEYS=f"test:{datetime.now(UTC):%Y-%m-%d}:{_key}",
    PREGON_DATABASE_POOL="12",
    PREGON_RETRY_SECONDS="0.02,0.04,0.06,0.08",
    PREGON_LINGER_SECONDS="0",
    PREGON_LISTEN_SECONDS="0",
)
django.setup()

pytest_plugins = [
    f"tests.support.{path.stem}"
    for path in sorted(Path(__file__).with_name("support").glob("[a-z]*.py"))
    if path.stem != "servers"
]


def pytest_configure(config):
    # A parallel worker that inherited it would load the settings before it has its own servers.
    if config.getoption("numprocesses", None) and not hasattr(config, "workerinput"):
        del os.environ["DJANGO_SETTINGS_MODULE"]


def pytest_collection_finish():
    gc.freeze()


def pytest_unconfigure():
    _home.cleanup()
