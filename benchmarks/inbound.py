"""A crowd sends /start in mid-campaign, and what everybody else waits meanwhile."""

import io
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import psycopg

from benchmarks import harness, many_accounts, seeding, webhooks
from benchmarks.harness import p95, spread

_FIRST_NEWCOMER = 6_000_000_001
_AT_ONCE = 200
_WORKERS = ("listen", "normal", "high", "background")
_WATCHED = (*_WORKERS, "postgres", "sandbox")

_QUOTA = """
WITH plan AS (
    INSERT INTO workspaces_plan (name, monthly_messages) VALUES ('Crowd', 100000000) RETURNING id
)
UPDATE workspaces_workspace SET plan_id = plan.id FROM plan
"""
_STATUS = """
SELECT status FROM audience_subscription WHERE account_id = %s AND contact_id = (
    SELECT id FROM audience_destination WHERE workspace_id = %s AND telegram_id = %s
)
"""
_WAITING = "SELECT EXISTS (SELECT FROM updates_queuedupdate WHERE account_id = %s AND failures = 0)"

# Every row that a /start leaves behind. Delivery and mailing are its welcome's.
_NEW = f"SELECT id FROM audience_destination WHERE telegram_id >= {_FIRST_NEWCOMER}"
_WELCOMES = f"FROM messaging_delivery WHERE stream = -8 AND destination_id IN ({_NEW})"
_ROWS = {
    "audience_destination": f"id IN ({_NEW})",
    "audience_subscription": f"contact_id IN ({_NEW})",
    "audience_consentrecord": (
        f"subscription_id IN (SELECT id FROM audience_subscription WHERE contact_id IN ({_NEW}))"
    ),
    "inbox_conversation": f"contact_id IN ({_NEW})",
    "inbox_entry": (
        f"conversation_id IN (SELECT id FROM inbox_conversation WHERE contact_id IN ({_NEW}))"
    ),
    "workspaces_event": f"contact_id IN ({_NEW})",
    "sequences_enrolment": f"contact_id IN ({_NEW})",
    "messaging_delivery": f"id IN (SELECT id {_WELCOMES})",
    "messaging_mailing": f"id IN (SELECT mailing_id {_WELCOMES})",
    "messaging_content": f"id IN (SELECT content_id {_WELCOMES})",
}


@dataclass
class Crowd:
    size: int
    seconds: float
    megabytes: float
    cpu: dict
    waits: dict

    @property
    def rate(self):
        return self.size / self.seconds


def run(bench):
    with _scene(bench) as scene:
        presses = [scene.press() for _ in range(max(20, bench.size(100)))]
        idle = [scene.elsewhere() for _ in range(max(5, bench.size(30)))]
        small = scene.crowd(bench.size(10_000))
        copied = scene.bare_copy()
    with _scene(bench) as scene:
        large = scene.crowd(bench.size(100_000))

    bench.row(f"a bare `COPY` of the rows of {small.size:,} `/start`", f"{copied:.2f} s")
    bench.row(
        f"{small.size:,} `/start` in mid-campaign",
        f"{small.rate:,.0f} a second, {small.seconds / copied:.1f} times the `COPY`",
        "1,000 a second",
        small.rate >= 1000,
    )
    each = {name: seconds / small.size * 1e6 for name, seconds in small.cpu.items()}
    bench.row("CPU for each, in µs", ", ".join(f"{name} {each[name]:.0f}" for name in each))
    bench.row(
        f"{large.size:,} `/start`",
        f"{large.rate:,.0f} a second, {small.rate / large.rate:.2f} times as slow each",
        "1.2 times",
        small.rate / large.rate <= 1.2,
    )
    bench.row(
        "the workers' greatest memory, for the two crowds",
        f"{small.megabytes:.0f} MB, {large.megabytes:.0f} MB",
        "flat: within 10%",
        large.megabytes <= 1.1 * small.megabytes,
    )
    stops, urgent, elsewhere = (small.waits[name] + large.waits[name] for name in small.waits)
    bench.row("meanwhile, a stop takes effect", spread(stops, " ms"), "1 s", max(stops) <= 1000)
    bench.row("meanwhile, an urgent message", _shown(urgent), "p95 1 s", p95(urgent) <= 1000)
    bench.row("another workspace's welcome, with no crowd", _shown(idle))
    bench.row(
        "the same, meanwhile", _shown(elsewhere), "twice that p95", p95(elsewhere) <= 2 * p95(idle)
    )
    bench.row(
        "a button press answered during a broadcast",
        _shown(presses),
        "p95 300 ms",
        p95(presses) <= 300,
    )


def _shown(milliseconds):
    return f"p95 {p95(milliseconds):.0f} ms; {spread(milliseconds, ' ms')}"


@contextmanager
def _scene(bench):
    env = {"PREGON_ALLOW_PRIVATE_ADDRESSES": 1}
    with (
        webhooks.receiver() as url,
        bench.stack(limits=True, latency_ms=50, env=env) as stack,
        psycopg.connect(stack.info["database_url"], autocommit=True) as database,
    ):
        yield _Scene(stack, database, url, max(4000, bench.size(20_000)))


class _Scene:
    """A bot in mid-campaign, with a quota, a webhook, a keyword rule and a welcome sequence."""

    def __init__(self, stack, database, webhook_url, subscribers):
        self.stack, self.database, api = stack, database, stack.api
        stack.sql(_QUOTA)
        self.bot = bot = seeding.new_bot(stack, subscribers)
        self.other = seeding.connect_bot(stack, many_accounts.another_workspace(stack))
        [(self.workspace,)] = stack.sql(
            "SELECT workspace_id FROM accounts_account WHERE id = %s", [bot.account]
        )
        api.post("webhooks/", {"url": webhook_url, "kinds": ["contact.*", "message.received"]})
        api.post("keyword-rules/", {"name": "A", "keywords": ["price"], "reply": {"text": "Ten"}})
        sequence = api.post("sequences/", {"name": "Welcome", "account": bot.account})["id"]
        api.post(f"sequences/{sequence}/steps/", {"message": {"text": "Hi {{ first_name }}"}})
        api.post(f"sequences/{sequence}/start/")
        offer = {"text": "Our winter menu", "buttons": [[{"text": "Book", "data": "book"}]]}
        seeding.launch(bot, message=offer)
        stack.wait_until(lambda: len(self._sent(bot)) >= 30, "the broadcast")
        self._offers = itertools.cycle(self._sent(bot))
        # From the middle of the audience, which the broadcast does not reach meanwhile.
        middle = bot.people[subscribers // 4 : -subscribers // 4]
        self._leavers, self._customers = iter(middle[::2]), itertools.cycle(middle[1::2])
        self._strangers = itertools.count(4_000_000_001)
        self._orders = itertools.count(1)

    def _sent(self, bot, **filters):
        return self.stack.sandbox.get("/messages", **{"from": bot.telegram_id}, **filters)[
            "messages"
        ]

    def _say(self, bot, people, text):
        self.stack.sandbox.post("/say", {"from": list(people), "to": bot.telegram_id, "text": text})

    def _status(self, person):
        found = self.database.execute(_STATUS, [self.bot.account, self.workspace, person])
        return (found.fetchone() or [None])[0]

    def _until(self, condition, pause=0.02, patience=60):
        deadline = time.monotonic() + patience
        while not (value := condition()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"Nothing came.\n{self.stack.logs()}")
            time.sleep(pause)
        return value

    # Each probe returns its milliseconds.

    def press(self):
        time.sleep(0.1)
        offer = next(self._offers)
        body = {"from": offer["to"], "to": self.bot.telegram_id, "message_id": offer["id"]}
        began = time.time()
        pressed = self.stack.sandbox.post("/press", body | {"data": "book"})
        self._until(lambda: self.stack.sandbox.get(f"/presses/{pressed['id']}")["answer"], 0.01)
        return (time.time() - began) * 1000

    def stop(self):
        person, began = next(self._leavers), time.time()
        self._say(self.bot, [person], "stop")
        self._until(lambda: self._status(person) == "stopped")
        return (time.time() - began) * 1000

    def urgent(self):
        person, text, began = next(self._customers), f"Order {next(self._orders)}", time.time()
        body = {"account": self.bot.account, "telegram_id": person, "message": {"text": text}}
        self.bot.api.post("messages/", body)
        [arrived] = self._until(
            lambda: [each for each in self._sent(self.bot, to=person) if each["text"] == text], 0.2
        )
        return (arrived["at"] - began) * 1000

    def elsewhere(self):
        person, began = next(self._strangers), time.time()
        self._say(self.other, [person], "/start")
        [welcome] = self._until(lambda: self._sent(self.other, to=person), 0.2)
        return (welcome["at"] - began) * 1000

    def crowd(self, size):
        """From the first /start until all are subscribed, enrolled and have a welcome queued."""
        people, over = range(_FIRST_NEWCOMER, _FIRST_NEWCOMER + size), threading.Event()
        for start in range(0, size, 10_000):
            named = [{"id": pk, "first_name": f"P{pk}"} for pk in people[start : start + 10_000]]
            self.stack.sandbox.post("/people", {"people": named})

        def repeat(probe, pause):
            found = [probe()]
            while not over.wait(pause):
                found.append(probe())
            return found

        def memory():
            return sum(harness.megabytes(self.stack, name) for name in _WORKERS)

        before = {name: harness.cpu_seconds(self.stack, name) for name in _WATCHED}
        with ThreadPoolExecutor(4) as threads:
            began = time.monotonic()
            probes = [self.stop, self.urgent, self.elsewhere]
            probing = {probe.__name__: threads.submit(repeat, probe, 0.5) for probe in probes}
            watching = threads.submit(repeat, memory, 3)
            try:
                for start in range(0, size, _AT_ONCE):
                    self._say(self.bot, people[start : start + _AT_ONCE], "/start")
                self._until(lambda: self._status(people[-1]) == "subscribed", 0.05, 900)
                waiting = _WAITING, [self.bot.account]
                self._until(lambda: not self.database.execute(*waiting).fetchone()[0], 0.05, 900)
                seconds = time.monotonic() - began
                cpu = {n: harness.cpu_seconds(self.stack, n) - before[n] for n in _WATCHED}
            finally:
                over.set()
        for table in ("audience_consentrecord", "messaging_delivery", "sequences_enrolment"):
            [(count,)] = self.stack.sql(f"SELECT count(*) FROM {table} WHERE {_ROWS[table]}")
            if count != size:
                raise RuntimeError(f"{size} people left {count} rows in {table}.")
        waits = {name: probe.result() for name, probe in probing.items()}
        return Crowd(size, seconds, max(watching.result()), cpu, waits)

    def bare_copy(self):
        """Seconds to copy its rows into tables with the same indexes, on a quiet stack."""
        for name in ("beat", *_WORKERS):
            self.stack.halt(name)
        dumps = {table: io.BytesIO() for table in _ROWS}
        with self.database.cursor() as cursor:
            for table, dump in dumps.items():
                cursor.execute(f"CREATE TABLE bare_{table} (LIKE {table} INCLUDING ALL)")
                rows = f"SELECT * FROM {table} WHERE {_ROWS[table]}"
                with cursor.copy(f"COPY ({rows}) TO STDOUT") as copy:
                    dump.writelines(copy)
            began = time.monotonic()
            with self.database.transaction():
                for table, dump in dumps.items():
                    with cursor.copy(f"COPY bare_{table} FROM STDIN") as copy:
                        copy.write(dump.getvalue())
            return time.monotonic() - began
