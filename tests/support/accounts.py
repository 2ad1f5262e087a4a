"""Accounts for the walks through the console and the API, and logins through the real job."""

import itertools

import pytest

from accounts.models import Account
from tests.support.samples import sample

_telegram_ids = itertools.count(6_100_000_001)


@sample(Account)
def account(workspace, mark):
    identity = {"telegram_id": next(_telegram_ids), "name": mark}
    return Account.objects.create(workspace=workspace, kind="bot", state="active", **identity)


@pytest.fixture
def working(workers, telegram_is_the_sandbox, settings):
    """Workers run throughout the test, as a request to log in waits for one."""
    settings.LOGIN_POLL_SECONDS = 0.05
    settings.LOGIN_WAIT_SECONDS = 30
    with workers.running():
        yield
