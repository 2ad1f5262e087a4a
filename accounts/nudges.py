"""Short words to the holder of an account, through Redis. Any of them may be lost."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from redis import RedisError

from accounts.roles import Role
from accounts.workspaces import shared_redis

_CHANNEL = "pregon:nudges"
_WANTED_MS = 1000

#: Called with the role that wants the lease, or None for plain news of work.
Listener = Callable[[Role | None], None]

_listeners: dict[int, Listener] = {}
_started = threading.Lock()


def lease_key(account_id: int) -> str:
    """Its value is the holder's role, a colon and its token."""
    return f"pregon:lease:{account_id}"


def _wanted_key(account_id: int, role: Role) -> str:
    return f"pregon:wanted:{account_id}:{role}"


def _resting_key(account_id: int) -> str:
    return f"pregon:resting:{account_id}"


def nudge(account_id: int) -> Role | None:
    """Returns the holder's role, as far as Redis knows."""
    try:
        pipe = shared_redis.client().pipeline(transaction=False)
        pipe.get(lease_key(account_id))
        pipe.publish(_CHANNEL, f"{account_id}:")
        held, _ = pipe.execute()
    except RedisError:
        return None
    return _role_in(held)


def holder(account_id: int) -> Role | None:
    return _role_in(shared_redis.client().get(lease_key(account_id)))


def _role_in(held: object) -> Role | None:
    return Role(str(held).partition(":")[0]) if held else None


def ask(account_id: int, role: Role) -> None:
    """Ask the holder to let go, and lesser roles to stay away. Repeat it while waiting."""
    pipe = shared_redis.client().pipeline(transaction=False)
    pipe.set(_wanted_key(account_id, role), 1, px=_WANTED_MS)
    pipe.publish(_CHANNEL, f"{account_id}:{role}")
    pipe.execute()


def stop_asking(account_id: int, role: Role) -> None:
    with suppress(RedisError):
        shared_redis.client().delete(_wanted_key(account_id, role))


def wanted_over(account_id: int, role: Role) -> bool:
    keys = [_wanted_key(account_id, other) for other in Role if role.yields_to(other)]
    return bool(keys and shared_redis.client().exists(*keys))


def rest(account_id: int, seconds: float) -> None:
    """Ask turns not to dial for a while."""
    shared_redis.client().set(_resting_key(account_id), 1, px=max(1, int(seconds * 1000)))


def resting(account_id: int) -> bool:
    return bool(shared_redis.client().exists(_resting_key(account_id)))


def listen(account_id: int, listener: Listener) -> None:
    _listeners[account_id] = listener
    if _started.acquire(blocking=False):
        threading.Thread(target=_relay, name="nudges", daemon=True).start()


def stop_listening(account_id: int) -> None:
    _listeners.pop(account_id, None)


def _relay() -> None:
    while True:
        try:
            with shared_redis.client().pubsub() as channel:
                channel.subscribe(_CHANNEL)
                while True:
                    if message := channel.get_message(timeout=5):
                        _pass_on(message["type"], message["data"])
                    else:
                        channel.ping()
        except (RedisError, OSError):
            time.sleep(0.2)


def _pass_on(kind: str, data: str) -> None:
    if kind == "subscribe":
        # Whatever was said while we were not subscribed is lost, so everyone looks for work.
        for listener in list(_listeners.values()):
            listener(None)
    elif kind == "message":
        account_id, _, role = data.partition(":")
        if found := _listeners.get(int(account_id)):
            found(Role(role) if role else None)
