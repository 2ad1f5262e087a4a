"""300 accounts listening, 30 of them sending, in workspaces of very different sizes."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from random import Random

from benchmarks import harness, seeding
from benchmarks.harness import p95, spread
from config.stack import procfile
from tests.support.stack import Client

_SECONDS = 40

_NEW_WORKSPACE = """
import json
from accounts.workspaces.models import Workspace
from accounts.workspaces.rest import keys
from accounts.workspaces.scoping import everywhere
with everywhere():
    print(json.dumps(keys.create(Workspace.objects.create(name="Small"), "Benchmark")[1]))
"""
_CONNECTIONS = """
SELECT count(*) FROM pg_stat_activity
WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()
"""
# One connection each for the login, the listener and the bulk worker.
_MOVED = "SELECT count(*) FROM accounts_holding WHERE connections_opened >= 3"
_STORED = """
SELECT text, extract(epoch FROM stored_at)::float8 FROM inbox_entry WHERE text LIKE 'Ping %'
"""


def run(bench):
    with bench.stack(limits=True, latency_ms=50) as stack:
        with ThreadPoolExecutor(4) as threads:
            count = max(3, bench.size(300)) - 1
            bots = list(threads.map(lambda _: seeding.connect_bot(stack), range(count)))
        small = seeding.connect_bot(stack, another_workspace(stack))
        senders = [*bots[: max(2, bench.size(30)) - 1], small]
        for bot in senders:
            seeding.subscribe(stack, bot, 30 * (_SECONDS + 30))
        stack.wait_until(lambda: _connected(stack) == count + 1, "every listener", timeout=180)
        for bot in senders:
            seeding.launch(bot)
        stack.wait_until(lambda: all(_sent(stack, senders)), "every sender")
        stack.wait_until(lambda: stack.sql(_MOVED)[0][0] >= len(senders), "the senders to move")
        _measure(bench, stack, [*bots, small], senders)


def another_workspace(stack):
    made = stack.pregon("shell", "--no-imports", "-c", _NEW_WORKSPACE)
    return Client(stack.api.base, {"Authorization": f"Bearer {json.loads(made.stdout)}"})


def _connected(stack):
    accounts = stack.sandbox.get("/stats")["accounts"]
    return sum(each["connections_open"] for each in accounts.values())


def _sent(stack, bots):
    accounts = stack.sandbox.get("/stats")["accounts"]
    return [accounts[str(bot.telegram_id)]["messages"] for bot in bots]


def _measure(bench, stack, bots, senders):
    random, said, connections = Random(1), {}, []
    began, before = time.monotonic(), _sent(stack, senders)
    while time.monotonic() - began < _SECONDS:
        text, bot = f"Ping {len(said)}", random.choice(bots)
        said[text] = time.time()
        body = {"from": [3_000_000_000 + len(said)], "to": bot.telegram_id, "text": text}
        stack.sandbox.post("/say", body)
        if len(said) % 5 == 0:
            connections += stack.sql(_CONNECTIONS)[0]
        time.sleep(0.2)
    took = time.monotonic() - began
    rates = [(now - then) / took for now, then in zip(_sent(stack, senders), before, strict=True)]
    memory = sum(
        harness.megabytes(stack, name) for name in [*procfile.commands(), "postgres", "redis"]
    )
    stack.wait_until(lambda: len(stack.sql(_STORED)) == len(said), "every inbound message")
    delays = [stored - said[text] for text, stored in stack.sql(_STORED)]

    work = f"{len(bots)} accounts, {len(senders)} sending"
    most = max(connections)
    bench.row(f"{work}: database connections", f"{most} at most", "under 50", most < 50)
    bench.row(
        "each sender's pace", spread(rates, "/s", 1), "28/s for the slowest", min(rates) >= 28
    )
    bench.row("memory, with PostgreSQL and Redis", f"{memory:,.0f} MB", "2 GB", memory < 2000)
    bench.row("an inbound message stored", f"p95 {p95(delays):.2f} s", "2 s", p95(delays) < 2)
    bench.row(
        "a workspace with one bot, beside one with the rest",
        f"{rates[-1]:.1f}/s beside {spread(rates[:-1], '/s', 1)}",
        "not starved",
        rates[-1] >= 0.9 * sum(rates[:-1]) / len(rates[:-1]),
    )
