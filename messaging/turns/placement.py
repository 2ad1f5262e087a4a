"""Says which process an account belongs in, and when its holder has to let go."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from accounts import limits, nudges
from accounts.lease import Lease
from accounts.roles import Role
from accounts.workspaces import sql
from accounts.workspaces.jobs import worker_threads
from messaging import wakeups
from messaging.models import Mailing
from messaging.turns.scheduler import Work

Action = Mailing.Action

#: A mailing that will take longer than this goes to `broadcast:normal`.
LONG_MAILING = timedelta(minutes=1)
#: How long the account stays there after its last mailing, in case another follows.
STAY_SECONDS = 600
#: A new mailing waits no longer than this for its size to show, and then for its worker.
BEGINS_WITHIN = timedelta(seconds=1.5)

_LOOK_SECONDS = 2

_HAS_MORE_THAN = f"""
{sql.BY_INDEX}
SELECT FROM (
    SELECT FROM messaging_delivery
    WHERE account_id = %(account)s AND stream = %(stream)s AND status = 'queued' AND due_at IS NULL
    UNION ALL
    SELECT FROM messaging_delivery
    WHERE account_id = %(account)s AND stream = %(stream)s AND status = 'queued'
      AND due_at <= %(soon)s
) AS queued OFFSET %(count)s LIMIT 1
"""


class Placement:
    def __init__(self, held: Lease) -> None:
        self._held = held
        self._began = self._mailed = time.monotonic()
        self._next_look = 0.0
        self._begins: dict[int, datetime] = {}

    def admit(self, works: list[Work]) -> list[Work]:
        """Put a long mailing off until the account has moved.

        A button pressed during a move is lost, and most are pressed soon after their message came.
        """
        if self._held.role in (Role.BULK, Role.STORY):
            return works
        now = timezone.now()
        due = [w for w in works if w.stream > 0 and w.action == Action.SEND and w.due_at <= now]
        self._begins = {w.stream: self._begins.get(w.stream, now + BEGINS_WITHIN) for w in due}
        new = [work for work in due if self._begins[work.stream] > now]
        long = list(filter(self._is_long, new))
        # A second invitation would leave a second turn waiting for the account.
        if long and self._held.invited is not Role.BULK:
            self._invite(Role.BULK)
        waiting = [work for work in new if work in long or not work.expanded]
        return [replace(w, due_at=self._begins[w.stream]) if w in waiting else w for w in works]

    def review(self, works: Sequence[Work], *, idle: bool) -> None:
        """Invite a better-placed worker. The turn goes on until that one asks for the account."""
        held, now = self._held, time.monotonic()
        if now < self._next_look:
            return
        present = timezone.now()
        mailings = [work for work in works if work.stream > 0 and work.due_at <= present]
        if held.role is Role.BULK:
            self._mailed = now if mailings else self._mailed
            better = Role.LISTEN if idle and now - self._mailed >= STAY_SECONDS else None
        elif any(work.role is Role.STORY for work in works):
            better = None
        else:
            better = Role.BULK if any(map(self._is_long, mailings)) else None
        held.invited = better
        if better:
            self._invite(better)
        elif mailings:
            self._next_look = now + _LOOK_SECONDS

    def _invite(self, role: Role) -> None:
        self._held.invited, self._next_look = role, time.monotonic() + _LOOK_SECONDS
        nudges.invite(self._held.account.pk, role)
        wakeups.start_turn(self._held.account.pk, role)

    def _is_long(self, work: Work) -> bool:
        account = self._held.account
        rate = limits.rate(account, broadcast=work.broadcast, paid=work.paid)
        params = {
            "account": account.pk,
            "stream": work.stream,
            "soon": timezone.now() + LONG_MAILING,
            "count": int(min(rate, limits.BOT_RATE) * LONG_MAILING.total_seconds()),
        }
        return bool(sql.rows(_HAS_MORE_THAN, params))

    def must_make_room(self, idle_for: float) -> bool:
        """Whether another account is waiting for this thread, and it is this one's turn to go."""
        role, held_for = self._held.role, time.monotonic() - self._began
        if role is Role.LISTEN:
            spare = idle_for >= 0 and held_for >= settings.LISTEN_SECONDS
        else:
            # The account that waits for a long mailing's thread is being served elsewhere.
            overdue = role is not Role.BULK and held_for >= settings.TURN_SECONDS
            spare = overdue or idle_for >= settings.LINGER_SECONDS
        return spare and worker_threads.give_up_thread()
