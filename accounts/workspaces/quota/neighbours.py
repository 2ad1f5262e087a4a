"""Whether other workspaces are being served. While they are, heavy work leaves them time."""

import os
import time
from contextlib import suppress
from typing import cast

from redis import RedisError

from accounts.workspaces import shared_redis

#: A workspace counts as active for this long after a request of its own.
ACTIVE_SECONDS = 5

_KEY = "active-workspaces"
#: How much of a core all of a workspace's heavy work gets: a tenth of the machine.
_SHARE = (os.cpu_count() or 1) / 10
#: Work that is this late in coming back from its rest has ended, and leaves its part to the rest.
_LATE_SECONDS = 3

_noted_at: dict[int, float] = {}


def note_request(workspace_id: int) -> None:
    """A process tells Redis at most once a second."""
    now = time.time()
    if abs(now - _noted_at.get(workspace_id, 0)) >= 1:
        _noted_at[workspace_id] = now
        with suppress(RedisError):
            shared_redis.client().zadd(shared_redis.key(_KEY), {str(workspace_id): now})


def are_active(workspace_id: int | None) -> bool:
    try:
        found = shared_redis.client().zrangebyscore(
            shared_redis.key(_KEY), time.time() - ACTIVE_SECONDS, "+inf", start=0, num=2
        )
    except RedisError:
        return False
    return bool(set(cast("list[str]", found)) - {str(workspace_id)})


def rest_after(workspace_id: int | None, work: str, seconds: float, longest: float = 5) -> float:
    """How long to rest after so many seconds of it. A workspace that is alone needs no rest.

    Each `work` that the workspace has going, in any process, gets an equal part of its share, and
    none more than half of the time.
    """
    if not are_active(workspace_id):
        return 0
    redis, key = shared_redis.client(), shared_redis.key(f"heavy-work:{workspace_id}")
    try:
        going = {work, *cast("list[str]", redis.zrangebyscore(key, time.time(), "+inf"))}
        rest = min(seconds * max(len(going) / _SHARE - 1, 1), longest)
        redis.zadd(key, {work: time.time() + rest + _LATE_SECONDS})
        redis.expire(key, 60)
    except RedisError:
        return 0
    return rest
