"""Whether other workspaces are being served. While they are, heavy work leaves them time."""

import time
from contextlib import suppress
from typing import cast

from redis import RedisError

from accounts.workspaces import shared_redis

#: A workspace counts as active for this long after a request of its own.
ACTIVE_SECONDS = 5

_KEY = "active-workspaces"
#: Of the time, for all of a workspace's heavy work together.
_SHARE = 0.4
_LONGEST_REST = 5.0
#: Work that has not come back by then has ended, and leaves its part to the rest.
_WORKING_SECONDS = 8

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


def rest_after(workspace_id: int | None, work: str, seconds: float) -> float:
    """How long to rest after so many seconds of it. A workspace that is alone needs no rest.

    Each `work` that the workspace has going, in any process, gets an equal part of its share.
    """
    if not are_active(workspace_id):
        return 0
    key, now = shared_redis.key(f"heavy-work:{workspace_id}"), time.time()
    pipe = shared_redis.client().pipeline(transaction=False)
    pipe.zadd(key, {work: now}).zremrangebyscore(key, 0, now - _WORKING_SECONDS)
    pipe.expire(key, _WORKING_SECONDS).zcard(key)
    try:
        sharers = int(pipe.execute()[-1])
    except RedisError:
        return 0
    return min(seconds * sharers / _SHARE - seconds, _LONGEST_REST)
