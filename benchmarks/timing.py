"""Times a campaign from its POST to the record of its last message."""

import time
from dataclasses import dataclass

from benchmarks import harness, seeding

_WATCHED = ("normal", "background", "postgres", "sandbox")

_SPAN = """
SELECT extract(epoch FROM min(at))::float8, extract(epoch FROM max(at))::float8
FROM messaging_logentry
WHERE mailing_id IN (SELECT id FROM messaging_mailing WHERE campaign_id = %s)
"""
_LAST_RECORD = """
SELECT extract(epoch FROM max(finished_at))::float8 FROM messaging_delivery
WHERE mailing_id IN (SELECT id FROM messaging_mailing WHERE campaign_id = %s)
"""


@dataclass
class Run:
    campaign: int
    sent: int
    seconds: float
    first_after: float
    cpu: dict
    worker_megabytes: list

    @property
    def rate(self):
        return self.sent / self.seconds

    def microseconds(self, *names):
        """Of CPU for each message."""
        return sum(self.cpu[name] for name in names) / self.sent * 1e6


def campaign(stack, bot, **fields):
    before = {name: harness.cpu_seconds(stack, name) for name in _WATCHED}
    began = time.time()
    made = seeding.launch(bot, **fields)
    memory = []
    while (shown := bot.api.get(f"campaigns/{made}/"))["status"] != "done":
        if shown["status"] not in ("pending", "sending"):
            raise RuntimeError(f"The campaign is {shown['status']}.\n{stack.logs()}")
        memory.append(harness.megabytes(stack, "normal"))
        time.sleep(1)
    cpu = {name: harness.cpu_seconds(stack, name) - before[name] for name in _WATCHED}
    counts = shown["counts"]
    if counts["sent"] != counts["total"]:
        raise RuntimeError(f"Not every message was sent: {counts}")
    [(first, _last)] = stack.sql(_SPAN, [made])
    [(ended,)] = stack.sql(_LAST_RECORD, [made])
    return Run(made, counts["sent"], ended - began, first - began, cpu, memory)


def cpu_split(runs):
    def share(*names):
        return harness.spread([run.microseconds(*names) for run in runs], " µs")

    return (
        f"workers {share('normal', 'background')}, PostgreSQL {share('postgres')}, "
        f"sandbox {share('sandbox')}"
    )


def sandbox_counter(stack, bot, name):
    return stack.sandbox.get(f"/accounts/{bot.telegram_id}")[name]
