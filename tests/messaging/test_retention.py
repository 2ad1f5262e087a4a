from datetime import timedelta

import time_machine
from django.utils import timezone

from accounts.workspaces.models import Event
from messaging import counts, retention, tasks
from messaging.audience.models import ConsentRecord
from messaging.inbox.models import Entry
from messaging.models import LogEntry
from tests.support.sending import mail


def test_old_records_go_while_totals_and_consent_stay(
    bot, subscribe, sandbox, workers, settings, monkeypatch
):
    monkeypatch.setattr(retention, "BATCH", 2)
    mailing = mail(bot, subscribe(bot, 5))
    sandbox.say(77, bot.telegram_id, "/start")
    workers.drain()
    records = (LogEntry, Event, Entry)
    settings.KEEP_LOG_DAYS = settings.KEEP_EVENT_DAYS = settings.KEEP_INBOX_DAYS = 30
    stored = [model.objects.count() for model in records]
    assert all(stored)

    with time_machine.travel(timezone.now() + timedelta(days=29)):
        assert not retention.prune_some()
    assert [model.objects.count() for model in records] == stored
    with time_machine.travel(timezone.now() + timedelta(days=31)):
        tasks.prune.run()
        assert LogEntry.objects.count() == stored[0] - 2
        while retention.prune_some():
            pass

    assert [model.objects.count() for model in records] == [0, 0, 0]
    assert counts.by_status([mailing.pk])["sent"] == 5
    assert all(delivery.message_id for delivery in mailing.deliveries.all())
    assert ConsentRecord.objects.get().method == "start"
