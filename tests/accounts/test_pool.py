from datetime import timedelta

import pytest
from django.utils import timezone

from accounts import limits, pool
from accounts.models import Holding
from tests.support.campaigns import idle_account
from tests.support.sending import mail

LATER = timezone.now() + timedelta(days=1)


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ({"health": 90, "daily_limit": 10}, {"health": 80, "level": 5}),
        ({"daily_limit": 50}, {"daily_limit": 10, "level": 5}),
        ({}, {"daily_limit": 10**6}),
        ({"level": 2}, {"level": 1}),
        ({"health": 1}, {"wait_until": LATER}),
        ({"health": 1}, {"offline_since": timezone.now()}),
        ({"health": 1}, {"daily_limit": 0}),
        ({"health": 1}, {"kind": "user", "cooldown_until": LATER}),
        ({"cooldown_until": LATER}, {"health": 99}),
        ({"health": 1, "wait_until": LATER}, {"state": "halted"}),
    ],
)
def test_the_better_account_comes_first(workspace, better, worse):
    second, first = idle_account(workspace, **worse), idle_account(workspace, **better)

    assert pool.rank([second, first]) == [first, second]


def test_what_was_sent_today_counts_against_capacity(workspace):
    used, fresh = idle_account(workspace, daily_limit=100), idle_account(workspace, daily_limit=50)
    limits.count(used, counted=60)

    assert pool.rank([used, fresh]) == [fresh, used]


def test_equals_take_turns(connect, subscribe, workers):
    bots = [connect(), connect()]
    chosen = []

    for _ in range(3):
        chosen.append(best := pool.rank(bots)[0])
        mail(best, subscribe(best, 1))
        workers.drain()

    assert chosen == [*bots, bots[0]]
    assert not Holding.objects.filter(last_used_at=None).exists()
