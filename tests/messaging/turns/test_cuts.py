"""A message that cuts the connection is found out, at no cost to those sent beside it."""

from itertools import pairwise

import pytest

from messaging.models import LogEntry
from tests.support.sending import mail, states


@pytest.fixture
def bot(connect, unlimited):
    """It does not catch up, so only an answer settles a delivery, as in a channel."""
    return connect(send_only=True)


def test_a_message_that_always_cuts_the_connection_runs_out_of_attempts_alone(
    bot, subscribe, sandbox, workers
):
    people = subscribe(bot, 20)
    poisoned = people[5]
    sandbox.fault(bot.telegram_id, drop="connection", to=poisoned.telegram_id, times=1000)
    mailing = mail(bot, people)

    ended = {("sent", ""): 19, ("unknown", "CONNECTION_LOST"): 1}
    workers.drain(until=lambda: states(mailing) == ended)

    charged = mailing.deliveries.get(failures__gt=0)
    assert (charged.destination_id, charged.failures, charged.log.count()) == (poisoned.pk, 5, 8)
    assert len(sandbox.messages(bot.telegram_id)) == 20
    assert not LogEntry.objects.filter(reason="interrupted").exists()


def cut_before(mailing, times, reason="CONNECTION_LOST"):
    mailing.deliveries.update(in_doubt=True)
    shared = {"workspace_id": mailing.workspace_id, "mailing": mailing, "reason": reason}
    LogEntry.objects.bulk_create(
        LogEntry(delivery=delivery, outcome="disconnected", **shared)
        for delivery in [*mailing.deliveries.all()] * times
    )


@pytest.mark.parametrize("reason", ["interrupted", "SERVER_SILENT", "RIGHT_ENDED"])
def test_crashes_and_outages_make_no_suspect(bot, subscribe, sandbox, workers, reason):
    mailing = mail(bot, subscribe(bot, 2))
    cut_before(mailing, 10, reason)
    sandbox.fault(bot.telegram_id, drop="connection", times=1)

    workers.drain(until=lambda: states(mailing) == {("sent", ""): 2})

    assert not mailing.deliveries.filter(failures__gt=0).exists()


def test_suspects_that_wait_their_turn_obey_a_flood_wait(bot, subscribe, sandbox, workers):
    mailing = mail(bot, subscribe(bot, 4))
    cut_before(mailing, 5)
    sandbox.fault(bot.telegram_id, error="FLOOD_WAIT_1", after=1, times=1)

    workers.drain(until=lambda: states(mailing) == {("sent", ""): 4})

    assert LogEntry.objects.filter(reason="FLOOD_WAIT").count() == 1
    assert not mailing.deliveries.filter(failures__gt=0).exists()
    assert sandbox.violations() == []


def test_suspects_that_outwait_their_claim_are_claimed_again(
    bot, subscribe, sandbox, workers, monkeypatch
):
    monkeypatch.setattr("messaging.turns.pacing.SHELF_LIFE", 0.25)
    mailing = mail(bot, subscribe(bot, 5))
    cut_before(mailing, 2)
    sandbox.settings(latency_ms=100)

    workers.drain(until=lambda: states(mailing) == {("sent", ""): 5})

    arrivals = [message["at"] for message in sandbox.messages(bot.telegram_id)]
    assert all(later - earlier > 0.05 for earlier, later in pairwise(arrivals))
