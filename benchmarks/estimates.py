"""The preflight's finish time and cost, beside what then happens."""

from benchmarks import seeding, timing


def run(bench):
    with bench.stack(limits=True, latency_ms=50) as stack:
        _compare(bench, stack, seeding.new_bot(stack, bench.size(900)), "free")
        people = bench.size(20_000)
        paying = seeding.new_bot(stack, people, paid_broadcast=True, stars=people)
        _compare(bench, stack, paying, "paid", stars_cap=people // 10)


def _compare(bench, stack, bot, tier, **fields):
    path = f"campaigns/{seeding.launch(bot, draft=True, **fields)}/preflight/"
    bot.api.post(path)
    stack.wait_until(lambda: bot.api.get(path)["status"] == "done", "the preflight")
    expected = bot.api.get(path)["planned"]
    took = timing.campaign(stack, bot, **fields).seconds
    stars = timing.sandbox_counter(stack, bot, "paid_messages") / 10
    errors = [
        abs(expected["seconds"] - took) / took,
        abs(expected["stars"] - stars) / max(stars, 1),
    ]
    bench.row(
        f"preflight of a {tier} campaign to {len(bot.people):,} people, one run",
        f"{expected['seconds']} s and {expected['stars']} Stars; then {took:.1f} s and {stars:.0f}",
        "within 10%",
        max(errors) <= 0.1,
    )
