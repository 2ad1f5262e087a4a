"""Decides what work is done next, and by whom.

`open_work` finds an account's streams that have work. A holder's `Agenda` puts them in order.
`sweep` sees to it that every account has a holder.
"""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from accounts import backoff, calls, lease, limits, nudges
from accounts.lease import locks
from accounts.logins import logged_in
from accounts.models import Account
from accounts.roles import Role
from accounts.workspaces import sql
from messaging import wakeups
from messaging.models import Mailing, Stream
from messaging.restores import detection
from messaging.wakeups import STORY_ACTIONS

Action, Purpose, Lane = Mailing.Action, Mailing.Purpose, Mailing.Lane

_SHARED = ", ".join(
    f"({kind.value}::bigint, '{kind.action}', '{kind.purpose}', '{kind.lane}', false, NULL::bigint,"
    " true)"
    for kind in Stream
)

_QUEUED = """
FROM messaging_delivery
WHERE account_id = account.id AND stream = streams.id AND status = 'queued'
"""

_NOT_SUSPENDED = """
(SELECT suspended_at FROM workspaces_workspace WHERE id = account.workspace_id) IS NULL
"""

_SURVEY = f"""
{sql.BY_INDEX}
SELECT account.id, streams.*, least(
    (SELECT due_at {_QUEUED} AND due_at IS NOT NULL ORDER BY due_at LIMIT 1),
    (SELECT %(now)s::timestamptz {_QUEUED} AND due_at IS NULL ORDER BY due_at, id LIMIT 1)
)
FROM accounts_account account, LATERAL (
    VALUES {_SHARED}
    UNION ALL
    SELECT id, action, purpose, lane, paid_used < paid_cap AND NOT paid_refused, campaign_id,
           expanded
    FROM messaging_mailing
    WHERE workspace_id = account.workspace_id AND NOT single AND finished_at IS NULL
      AND status = 'sending'
) AS streams (id, action, purpose, lane, paid, campaign_id, expanded)
WHERE account.id = ANY(%(accounts)s::bigint[]) AND NOT {detection.RESTORED}
  AND {_NOT_SUSPENDED}
"""


@dataclass(frozen=True, slots=True)
class Work:
    """A stream that has queued deliveries."""

    stream: int
    action: str
    purpose: str
    lane: str
    paid: bool
    due_at: datetime
    campaign_id: int | None = None
    #: All of its deliveries have been made.
    expanded: bool = True
    #: Its last claim left more behind.
    backlogged: bool = False
    #: How many are taking turns at the account's pace, itself included.
    sharers: int = 1

    @property
    def pressing(self) -> bool:
        """Someone may be waiting for it, so it has a share of the pace whatever else is queued."""
        return self.stream < 0 and self.stream not in (Stream.PINS, Stream.STEPS)

    @property
    def express(self) -> bool:
        """It goes ahead even of what is already claimed."""
        return self.pressing and not self.backlogged

    @property
    def rank(self) -> int:
        if self.pressing:
            return 0
        if self.role is not Role.BULK:
            return 1
        if self.action != Action.SEND:
            return 2
        # A free message keeps a second from any paid one, so the two must not alternate.
        return 3 if self.paid else 4

    @property
    def role(self) -> Role:
        if self.action in STORY_ACTIONS:
            return Role.STORY
        return Role.URGENT if self.lane == Lane.URGENT else Role.BULK

    @property
    def uses_daily_limit(self) -> bool:
        return self.action == Action.SEND and self.purpose != Purpose.REPLY

    @property
    def broadcast(self) -> bool:
        """Whether a cooldown bears on it. Taking messages back is never held up."""
        return self.purpose == Purpose.BROADCAST and self.action in (Action.SEND, Action.STORY)


def open_work(accounts: Sequence[Account]) -> dict[int, list[Work]]:
    """By account. A wait postpones work; a cooldown or the daily limit leaves it out."""
    by_id = {account.pk: account for account in accounts if account.state == Account.State.ACTIVE}
    queued: dict[int, list[Work]] = defaultdict(list)
    found = sql.rows(_SURVEY, {"accounts": list(by_id), "now": timezone.now()})
    for account_id, stream, action, purpose, lane, paid, campaign_id, expanded, due_at in found:
        if due_at is not None:
            account = by_id[account_id]
            due_at = max(due_at, account.wait_until or due_at)
            paid = paid and account.is_bot
            work = Work(stream, action, purpose, lane, paid, due_at, campaign_id, expanded)
            queued[account_id].append(work)
    return {pk: _allowed(by_id[pk], works) for pk, works in queued.items()}


def _allowed(account: Account, works: list[Work]) -> list[Work]:
    if not limits.may_broadcast(account):
        works = [work for work in works if not work.broadcast]
    if limits.left_today(account) == 0:
        works = [work for work in works if not work.uses_daily_limit]
    return works


_UNSETTLED_SURVEY = 0.5
_BUSY_SURVEY = 1.5
_IDLE_SURVEY = 60.0
#: While a backlog grows, every message that joins it is a nudge, and a survey for each is waste.
_BACKLOG_SURVEY = 0.1
#: A free message must wait a second after a paid one, so the two take turns of this many seconds.
_PAID_TURN = 4.0
#: Stands for all the streams that are not pressing.
_MAILINGS = 0


class Agenda:
    def __init__(self) -> None:
        self.works: list[Work] = []
        self._surveyed = time.monotonic()
        self._served: dict[int, float] = {}
        #: Who is taking its turn, and since when.
        self._turn = (_MAILINGS, -math.inf)
        #: Streams that had nothing more to claim, until the next survey.
        self._dry: set[int] = set()
        #: Mailings with nothing queued here, whose last answers are still out.
        self._ending: set[int] = set()

    @property
    def unsettled(self) -> bool:
        """Whether answers that are still out may change it."""
        return bool(self._dry or self._ending)

    @property
    def stale(self) -> bool:
        age = time.monotonic() - self._surveyed
        if self.unsettled:
            return age >= _UNSETTLED_SURVEY
        return age >= (_BUSY_SURVEY if self.ready() else _IDLE_SURVEY)

    @property
    def nudge_delay(self) -> float:
        """Seconds until a nudge is worth another survey."""
        if not any(work.backlogged for work in self.works):
            return 0
        return max(0, self._surveyed + _BACKLOG_SURVEY - time.monotonic())

    def renew(self, works: list[Work], in_flight: Iterable[Work]) -> None:
        """Take a new survey. A mailing that this account has finished may be over altogether."""
        mailings = self._ending | {work.stream for work in self.works if work.stream > 0}
        emptied = mailings - {work.stream for work in works}
        self._ending = emptied & {work.stream for work in in_flight}
        for mailing_id in emptied - self._ending:
            wakeups.settle_soon(mailing_id)
            self._served.pop(mailing_id, None)
        now, behind = timezone.now(), {work.stream for work in self.works if work.backlogged}
        self.works = [
            replace(work, backlogged=True) if work.stream in behind and work.due_at <= now else work
            for work in works
        ]
        self._dry, self._surveyed = set(), time.monotonic()

    def ready(self) -> list[Work]:
        """In the order in which they may claim."""
        now = timezone.now()
        due = [work for work in self.works if work.due_at <= now and work.stream not in self._dry]
        sharers = {_sharer(work) for work in due if not work.express}
        holder, since = self._turn
        keeps_turn = any(work.paid for work in due) and time.monotonic() - since < _PAID_TURN

        def place(work: Work) -> tuple[bool, bool, float, int, float]:
            return (
                not work.express,
                not (keeps_turn and _sharer(work) == holder),
                self._served.get(_sharer(work), -math.inf),
                work.rank,
                self._served.get(work.stream, -math.inf),
            )

        due.sort(key=place)
        if len(sharers) < 2 or keeps_turn:
            return due
        return [replace(work, sharers=len(sharers)) for work in due]

    def note_claim(self, work: Work, *, has_more: bool) -> None:
        self._served[work.stream] = self._served[_sharer(work)] = time.monotonic()
        if not has_more:
            self._dry.add(work.stream)
        elif not work.express and self._turn[0] != _sharer(work):
            self._turn = (_sharer(work), time.monotonic())
        if work.pressing and work.backlogged != has_more:
            self.works = [
                replace(each, backlogged=has_more) if each.stream == work.stream else each
                for each in self.works
            ]


def _sharer(work: Work) -> int:
    return work.stream if work.pressing else _MAILINGS


_WITH_CLAIMS = f"""
{sql.BY_INDEX}
SELECT account FROM unnest(%(accounts)s::bigint[]) AS account, LATERAL (
    SELECT FROM messaging_delivery WHERE account_id = account AND status = 'sending' LIMIT 1
) AS claimed
"""

_UNHELD = f"SELECT FROM accounts_account WHERE state = 'active' AND id NOT IN ({locks.HELD})"

_WITH_QUEUED = f"""
SELECT account.id FROM accounts_account account, LATERAL (
    SELECT FROM messaging_delivery WHERE account_id = account.id AND status = 'queued'
    ORDER BY stream, due_at LIMIT 1
) AS queued
WHERE state = 'active' AND {_NOT_SUSPENDED}
"""

lease.may_connect.register(detection.may_connect)


def signs_of_work() -> list[QuerySet[Any] | str]:
    """While none of these has a row, the sweep would do nothing."""
    return [_UNHELD, _WITH_QUEUED, calls.due()]


def sweep() -> None:
    if not detection.may_connect():
        return
    held = lease.held_accounts()
    idle = held - {pk for (pk,) in sql.rows(sql.BY_INDEX + _WITH_QUEUED)}
    active = Account.objects.filter(state=Account.State.ACTIVE).exclude(pk__in=idle)
    accounts = list(active.exclude(pk__in=backoff.resting().values("account")))
    if unheld := [account.pk for account in accounts if account.pk not in held]:
        # No survey shows what a dead holder left claimed. Any turn queues it again.
        for (account_id,) in sql.rows(_WITH_CLAIMS, {"accounts": unheld}):
            wakeups.start_turn(account_id, Role.URGENT)
    for account, roles in _due_roles(accounts):
        if account.pk not in held:
            _start(account, roles, listen=True)
            continue
        for role in roles:
            wakeups.wake(account.pk, role)
    waiting = calls.due().filter(account__state__in=calls.WITH_A_SESSION)
    for account_id, name in waiting.values_list("account", "kind").distinct():
        if account_id in held:
            calls.wake(account_id, name)
        else:
            wakeups.start_turn(account_id, Role.URGENT)


@logged_in.register
def _listen_next(account: Account) -> None:
    """Invited, the listener waits for the login's lease, and so gets there before any mailing."""
    nudges.invite(account.pk, Role.LISTEN)
    wakeups.start_turn(account.pk, Role.LISTEN)


def hand_on(account: Account, *, listen: bool = True) -> None:
    """Call it after the lease is released, so that a nudge that came too late is not lost."""
    still_active = Account.objects.filter(pk=account.pk, state=Account.State.ACTIVE)
    for fresh, roles in _due_roles(list(still_active)):
        if calls.due().filter(account=fresh).exists():
            roles.add(Role.URGENT)
        _start(fresh, roles, listen=listen)


def _due_roles(accounts: Sequence[Account]) -> list[tuple[Account, set[Role]]]:
    works = open_work(accounts)
    now = timezone.now()
    return [
        (account, {work.role for work in works.get(account.pk, []) if work.due_at <= now})
        for account in accounts
    ]


def _start(account: Account, roles: set[Role], *, listen: bool) -> None:
    """The first of these turns to begin does all the work, so no one worker is needed."""
    for role in roles:
        wakeups.start_turn(account.pk, role)
    if listen:
        wakeups.start_turn(account.pk, Role.LISTEN)
