"""Waiting for something that another process does."""

import time
from collections.abc import Callable

from config.stack.errors import StackError

# Far above the few seconds it takes, for a first start on a small, busy machine.
START_SECONDS = 300
_POLL_SECONDS = 0.1


def wait_for(what: str, done: Callable[[], object], check: Callable[[], None]) -> None:
    """Return once `done`. `check` raises when waiting on has become pointless."""
    deadline = time.monotonic() + START_SECONDS
    while not done():
        check()
        if time.monotonic() > deadline:
            raise StackError(f"Gave up waiting for {what} after {START_SECONDS} seconds.")
        time.sleep(_POLL_SECONDS)
