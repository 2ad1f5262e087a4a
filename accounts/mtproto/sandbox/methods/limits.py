"""Rates, flood waits and paid broadcasts."""

import asyncio
import math
import time
from collections.abc import Hashable

from accounts.mtproto.sandbox.errors import RpcError, require
from accounts.mtproto.sandbox.methods.registry import Call
from accounts.mtproto.sandbox.world.buckets import Rate
from accounts.mtproto.sandbox.world.records import Account, Chat, Wait
from accounts.mtproto.sandbox.world.state import World

BOT = Rate(30, 30)
PAID = Rate(1000, 1000)
PRIVATE_CHAT = Rate(1, 3)
GROUP = Rate(20 / 60, 20)
GRACE = 0.5  # seconds for a busy client to read a wait that has reached it

Limit = tuple[Hashable, Rate, int]  # a bucket, its rate and the tokens to take


def check_wait(call: Call) -> None:
    account, now = call.account, time.time()
    if now >= account.wait_until:
        return
    if account.wait_known_at is None:
        _tell_of_wait(call.world, account)
    elif call.written_at > account.wait_known_at:
        left = account.wait_until - now
        call.world.report("sent_during_wait", account, f"{left:.2f} s of the wait were left")
    call.world.store.save(account)
    raise RpcError(f"FLOOD_WAIT_{math.ceil(account.wait_until - now)}")


def start_wait(world: World, account: Account, seconds: int) -> None:
    account.wait_until = time.time() + seconds
    _tell_of_wait(world, account)
    account.tally.flood_waits += 1
    world.store.save(account)


def _tell_of_wait(world: World, account: Account) -> None:
    """The grace runs from when the answer leaves, which a busy sandbox makes later than planned."""
    planned = account.wait_known_at = time.time() + world.latency + GRACE

    def has_left() -> None:
        if account.wait_known_at == planned:
            account.wait_known_at = time.time() + GRACE

    asyncio.get_running_loop().call_later(world.latency, has_left)


def check_method_wait(world: World, account: Account, method: str, written_at: float) -> None:
    wait, now = account.waits.get(method), time.time()
    if wait is None or now >= wait.until:
        return
    if written_at > wait.known_at:
        account.tally.calls_during_wait += 1
        world.store.save(account)
    raise RpcError(f"FLOOD_WAIT_{math.ceil(wait.until - now)}")


def start_method_wait(world: World, account: Account, method: str, seconds: int) -> RpcError:
    """A wait on a method that sends nothing holds for that method alone."""
    now = time.time()
    account.waits[method] = Wait(now + seconds, now + world.latency + GRACE)
    account.tally.method_waits += 1
    world.store.save(account)
    return RpcError(f"FLOOD_WAIT_{seconds}")


def charge_change(call: Call) -> None:
    """An edit, deletion or pin shares the account's sending rate."""
    if call.world.settings.enforce_limits:
        _spend(call, [_account_limit(call, 1)])


def charge_send(call: Call, peer: int, chat: Chat | None, count: int, paid: bool) -> int:
    """Let `count` messages through or refuse them all. Returns how many cost Stars."""
    account = call.account
    owed = _beyond_free_rate(call, count) if paid else 0
    if call.world.settings.enforce_limits:
        limits = [(("paid", account.id), PAID, count) if paid else _account_limit(call, count)]
        if account.bot:
            in_group = chat is not None and chat.kind != "channel"
            limits.append(((account.id, peer), GROUP if in_group else PRIVATE_CHAT, 1))
        _spend(call, limits)
    if paid:
        call.world.buckets.take(account.id, BOT, call.written_at, count - owed)
        account.star_tenths -= owed
        account.tally.paid_messages += owed
    return owed


def _beyond_free_rate(call: Call, count: int) -> int:
    account = call.account
    require(account.paid_broadcast, "FLOODSKIP_NOT_ALLOWED")
    owed = count if call.world.buckets.wait(account.id, BOT, call.written_at) else 0
    require(account.star_tenths >= owed, "BALANCE_TOO_LOW")
    return owed


def _account_limit(call: Call, count: int) -> Limit:
    settings = call.world.settings
    rate = BOT if call.account.bot else Rate(settings.user_rate, settings.user_burst)
    return call.account.id, rate, count


def _spend(call: Call, limits: list[Limit]) -> None:
    buckets = call.world.buckets
    for name, rate, _ in limits:
        if wait := buckets.wait(name, rate, call.written_at):
            detail = f"over {rate.per_second:.3g} a second with a burst of {rate.burst} for {name}"
            call.world.report("over_limit", call.account, detail)
            start_wait(call.world, call.account, math.ceil(wait))
            raise RpcError(f"FLOOD_WAIT_{math.ceil(wait)}")
    for name, rate, tokens in limits:
        buckets.take(name, rate, call.written_at, tokens)
