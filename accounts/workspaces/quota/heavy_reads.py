"""A workspace's counts and exports take turns, so they never fill a process's database pool."""

import queue
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection
from django_scopes import get_scope

from accounts.workspaces.quota import neighbours

AT_ONCE = 2

#: By workspace: each turn that nobody holds, with the time when its rest ends.
_free: dict[int | None, queue.SimpleQueue[tuple[str, float]]] = {}


class Busy(Exception):
    """No turn came in time."""


@contextmanager
def turn(workspace_id: int | None, patience: float | None = None) -> Iterator[None]:
    """It waits without a connection. In a transaction that is impossible, so it does not wait."""
    free = _free.get(workspace_id) or _free.setdefault(workspace_id, _all_turns())
    may_wait = not connection.in_atomic_block
    if may_wait:
        connection.close()
    try:
        name, rested_at = free.get(may_wait, patience)
    except queue.Empty:
        raise Busy from None
    if may_wait:
        time.sleep(max(0, rested_at - time.monotonic()))
    began = time.monotonic()
    try:
        yield
    finally:
        ended = time.monotonic()
        free.put((name, ended + neighbours.rest_after(workspace_id, name, ended - began)))


def _all_turns() -> queue.SimpleQueue[tuple[str, float]]:
    turns = queue.SimpleQueue[tuple[str, float]]()
    for number in range(AT_ONCE):
        turns.put((f"read {number}", 0))
    return turns


def in_turns(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """For the workspace in scope. Making a chunk takes a turn; a slow download of it takes none."""
    while True:
        with turn(get_scope().get("workspace")):
            chunk = next(chunks, None)
        if chunk is None:
            return
        yield chunk
