"""How soon things happen: a POST's answer, an urgent message, sending after a crash."""

import signal
import time

from benchmarks import seeding
from benchmarks.harness import p95, spread


def run(bench):
    with bench.stack(limits=True, latency_ms=50) as stack:
        bot = seeding.new_bot(stack, 20_000)
        posting(bench, bot)
        campaign = seeding.launch(bot)
        urgent(bench, stack, bot)
        recovery(bench, stack, bot)
        bot.api.post(f"campaigns/{campaign}/cancel/")


def time_posts(bot, audience, count):
    """Milliseconds for each. Every campaign is launched, and cancelled before the next."""
    took = []
    for _ in range(count):
        began = time.perf_counter()
        campaign = seeding.launch(bot, audience={"account": bot.account} | audience)
        took.append((time.perf_counter() - began) * 1000)
        bot.api.post(f"campaigns/{campaign}/cancel/")
        time.sleep(0.5)
    return took


def posting(bench, bot):
    took = time_posts(bot, {"telegram_ids": list(bot.people[:5000])}, 40)
    bench.row(
        "`POST campaigns/` with 5,000 ids",
        f"p95 {p95(took):.0f} ms; {spread(took, ' ms')}",
        "p95 under 200 ms",
        p95(took) < 200,
    )


def _count(stack, bot):
    return stack.sandbox.get(f"/accounts/{bot.telegram_id}")["messages"]


def urgent(bench, stack, bot):
    before = _count(stack, bot)
    stack.wait_until(lambda: _count(stack, bot) > before + 30, "the broadcast")
    asked = {}
    # From the middle of the audience, which the broadcast does not reach meanwhile.
    for person in bot.people[10_000 : 10_000 + max(20, bench.size(100))]:
        asked[person] = time.time()
        body = {"account": bot.account, "telegram_id": person, "message": {"text": "Urgent"}}
        bot.api.post("messages/", body)
        time.sleep(0.27)
    time.sleep(2)
    arrived = stack.sandbox.get("/messages", **{"from": bot.telegram_id})["messages"]
    at = {message["to"]: message["at"] for message in arrived if message["text"] == "Urgent"}
    took = [(at[person] - began) * 1000 for person, began in asked.items()]
    bench.row(
        "urgent message during a broadcast, POST to arrival",
        f"p95 {p95(took):.0f} ms; {spread(took, ' ms')}",
        "p95 under 500 ms",
        p95(took) < 500,
    )


def recovery(bench, stack, bot):
    took = []
    for _ in range(bench.repeats):
        stack.signal("normal", signal.SIGKILL)
        began = time.monotonic()
        time.sleep(1)
        stalled_at = _count(stack, bot)
        stack.wait_until(lambda n=stalled_at: _count(stack, bot) > n, "sending", timeout=120)
        took.append(time.monotonic() - began)
        time.sleep(3)
    bench.row(
        "sending again after `kill -9`, with the 30 s lease",
        spread(took, " s", 1),
        "45 s",
        max(took) < 45,
    )
