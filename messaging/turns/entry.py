"""The two ways into a turn: to serve a role's streams, or to do a job beside the urgent lane."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import connection
from django.utils import timezone

from accounts import nudges, trouble
from accounts.keyring import VaultError
from accounts.lease import Busy, Lease, lease
from accounts.models import Account
from accounts.mtproto.outcomes import TelegramError
from accounts.roles import Role
from messaging.turns import attending
from messaging.turns.serving import Serving

if TYPE_CHECKING:
    from accounts.mtproto.client import Telegram

#: Those that would only repeat what any holder does never ask for the lease.
_PATIENCE = {Role.LISTEN: 0, Role.URGENT: 0, Role.BULK: 2, Role.STORY: 10, Role.JOB: 10}
_BRIEF = 1
_LONGEST_REST = 30


def serve(account: Account, role: Role) -> None:
    """Take a turn, unless the account's holder is doing this work already."""
    if account.state != Account.State.ACTIVE or (role is Role.LISTEN and account.send_only):
        return
    if nudges.resting(account.pk):
        return
    holder = nudges.holder(account.pk)
    covered = holder is not None and holder.covers(role)
    try:
        # The key may be a dead holder's, so even a covered turn tries once.
        with lease(account, role, patience=0 if covered else _PATIENCE[role]) as held:
            began = time.monotonic()
            _connect(held)
            Serving(held, lambda serving: _is_over(serving, role, time.monotonic() - began)).run()
    except Busy:
        nudges.nudge(account.pk)
    except (TelegramError, VaultError):
        pass  # Each has been heeded where it arose. The sweep tries again.
    else:
        # What ended at once waits for the sweep, or it could reconnect without end.
        brief = time.monotonic() - began < _BRIEF
        if not (brief and held.telegram.failure):
            attending.hand_on(account, listen=not (brief and role is Role.LISTEN))


def _is_over(serving: Serving, role: Role, elapsed: float) -> bool:
    if role is Role.LISTEN:
        return elapsed >= settings.LISTEN_SECONDS and serving.idle_for() >= 0
    if elapsed >= settings.TURN_SECONDS and not serving.uploading:
        return True
    # Nothing displaces a Story's turn, so it does not linger.
    return serving.idle_for() >= (0 if role is Role.STORY else settings.LINGER_SECONDS)


def _connect(held: Lease) -> None:
    held.account.refresh_from_db()
    try:
        held.connect()
    except TelegramError as error:
        trouble.heed(held.account, error.outcome)
        trouble.note_reachable(held.account, held.account.state != Account.State.ACTIVE)
        _rest(held.account, ordered=error.outcome.seconds)
        raise
    trouble.note_reachable(held.account, True)


def _rest(account: Account, *, ordered: int) -> None:
    """Dial less often as an outage goes on: Telegram refuses an address that connects too much."""
    if account.offline_since is not None:
        offline = (timezone.now() - account.offline_since).total_seconds()
        nudges.rest(account.pk, max(ordered, min(offline / 4, _LONGEST_REST)))


@contextmanager
def turn(account: Account) -> Iterator["Telegram"]:
    """A connected client for a job, within seconds. Raises `Busy` or `TelegramError`."""
    done = threading.Event()
    with lease(account, Role.JOB, patience=_PATIENCE[Role.JOB]) as held:
        _connect(held)
        connection.close()
        with ThreadPoolExecutor(1, "turn") as beside:
            serving = beside.submit(copy_context().run, _serve_beside, held, done)
            try:
                yield held.telegram
            finally:
                done.set()
                held.telegram.wake()
                connection.close()
        serving.result()
    attending.hand_on(account)


def _serve_beside(held: Lease, done: threading.Event) -> None:
    try:
        # A halted account sends nothing, yet a check still needs its connection.
        if held.account.state == Account.State.ACTIVE:
            Serving(held, lambda _: done.is_set()).run()
    finally:
        connection.close()
