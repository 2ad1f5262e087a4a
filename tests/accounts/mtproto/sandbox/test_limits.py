import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyrogram.errors import FloodWait, RPCError

from accounts.mtproto.sandbox.world.buckets import Buckets, Rate
from tests.accounts.mtproto.sandbox.client import refused, text_to


def burst(bot, recipients, **fields):
    """Send to all within what the client's clock calls one instant, however slow the machine."""
    bot.state()
    with bot.clock_stopped():
        return bot.together([text_to(to, **fields) for to in recipients])


@pytest.mark.parametrize(("where", "allowed"), [("many", 30), ("person", 3), ("group", 20)])
def test_a_burst_beyond_the_limit_gets_a_flood_wait(sandbox, bot, where, allowed):
    people = sandbox.add_people(allowed + 1, started=bot.id)
    one = people[0] if where == "person" else sandbox.add_chat("supergroup", bot.id)

    *_, last = burst(bot, people if where == "many" else [one] * len(people))
    assert isinstance(last, FloodWait)
    assert len(sandbox.messages(bot.id)) == allowed
    assert sandbox.violation_kinds() == ["over_limit"]


def test_limits_can_be_switched_off(sandbox, bot, ann):
    sandbox.settings(enforce_limits=False)

    burst(bot, [ann] * 50)
    assert (len(sandbox.messages(bot.id)), sandbox.violation_kinds()) == (50, [])


def test_paid_broadcast_costs_a_tenth_of_a_star_beyond_the_free_rate(sandbox, bot):
    people = sandbox.add_people(41, started=bot.id)
    with refused("FLOODSKIP_NOT_ALLOWED"):
        bot.send(people[0], allow_paid_floodskip=True)
    sandbox.change_account(bot.id, paid_broadcast=True, stars=1)

    *_, last = burst(bot, people, allow_paid_floodskip=True)
    assert "BALANCE_TOO_LOW" in str(last)
    assert [message["paid"] for message in sandbox.messages(bot.id)] == [False] * 30 + [True] * 10
    assert sandbox.call("GET", "/stats")["accounts"][str(bot.id)]["stars_charged"] == 1


def test_a_wait_holds_and_only_a_send_made_knowingly_is_a_violation(sandbox, bot, ann):
    sandbox.fault(bot.id, error="FLOOD_WAIT_600")

    assert [type(each) for each in burst(bot, [ann, ann])] == [FloodWait, FloodWait]
    assert sandbox.violation_kinds() == []
    deadline = time.monotonic() + 20
    while not sandbox.violation_kinds() and time.monotonic() < deadline:
        with refused("FLOOD_WAIT_X"):
            bot.send(ann)
    assert sandbox.violation_kinds() == ["sent_during_wait"]
    assert sandbox.messages(bot.id) == []


def test_faults_strike_in_the_order_queued(sandbox, bot):
    people = sandbox.add_people(5, started=bot.id)
    sandbox.fault(bot.id, after=1, times=2, error="RPC_CALL_FAIL")
    sandbox.fault(bot.id, error="PEER_FLOOD")

    results = burst(bot, people)
    codes = [each.CODE if isinstance(each, RPCError) else None for each in results]
    assert codes == [None, 500, 500, 400, None]


def test_a_fault_can_poison_one_chat_or_one_method_until_cleared(sandbox, bot):
    poisoned, other = sandbox.add_people(2, started=bot.id)
    sandbox.fault(bot.id, to=poisoned, times=99, error="RPC_CALL_FAIL")
    sandbox.fault(bot.id, method="updates.getState", error="RPC_MCGET_FAIL")

    bot.send(other)
    with refused("RPC_CALL_FAIL"):
        bot.send(poisoned)
    with refused("RPC_MCGET_FAIL"):
        bot.state()
    sandbox.call("DELETE", "/faults")
    assert bot.send(poisoned).id == 2


def test_a_401_fault_really_ends_the_session(sandbox, bot, ann):
    sandbox.fault(bot.id, error="SESSION_REVOKED")

    for _ in range(2):
        with refused("SESSION_REVOKED"):
            bot.send(ann)


@pytest.mark.parametrize(("drop", "arrived"), [("answer", 1), ("connection", 1), ("request", 0)])
def test_a_dropped_send_gets_no_answer(sandbox, bot, ann, drop, arrived):
    sandbox.fault(bot.id, drop=drop)

    with pytest.raises(TimeoutError):
        bot(text_to(ann), timeout=0.2)
    if drop == "connection":
        bot.wait_until_closed()
    else:
        bot.state()
    assert len(sandbox.messages(bot.id)) == arrived


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 0.1), max_size=200))
def test_a_bucket_never_lets_more_through_than_its_burst_and_rate(gaps):
    buckets, rate, now, passed = Buckets(), Rate(30, 5), 1_800_000_000.0, []
    for gap in gaps:
        now += gap
        if not buckets.wait("bot", rate, now):
            buckets.take("bot", rate, now)
            passed.append(now)
    assert len(passed) >= min(len(gaps), 5)
    assert all(len(passed) - n <= 5.1 + (passed[-1] - at) * 30 for n, at in enumerate(passed))
