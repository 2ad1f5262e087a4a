"""The loop of a turn: collect, store, look for work, claim."""

import math
import time
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from accounts import limits, trouble
from accounts.lease import Lease
from accounts.models import Account, Holding
from accounts.mtproto.outcomes import CLOSES_WINDOW, Kind
from accounts.mtproto.updates import Batch, Cursor
from accounts.workspaces.jobs import OUTAGES
from accounts.workspaces.queues import shutting_down
from messaging import waking
from messaging.models import Stream
from messaging.turns import intake, pacing, records, survey
from messaging.turns.consequences import Answered
from messaging.turns.outbox import Outbox
from messaging.turns.survey import Work

_BUSY_TICK = 0.25
_IDLE_TICK = 1.0
_BUSY_SURVEY = 0.5
_IDLE_SURVEY = 60.0
#: How long a turn that is ending waits for answers. What is still out by then is in doubt.
_LAST_ANSWERS = 3.0
#: Work due this soon is worth staying for: reconnecting for it would cost more.
_SOON = timedelta(seconds=1.5)


class Serving:
    """Runs on a connected lease until `finished` says so, or it has to give the account up."""

    def __init__(self, held: Lease, finished: Callable[["Serving"], bool]) -> None:
        self._held = held
        self._finished = finished
        self._holding = Holding.objects.get(account=held.account)
        self._outbox = Outbox(held, self._holding)
        self._works: list[Work] = []
        self._surveyed = self._worked = time.monotonic()
        #: Streams that had nothing to claim, until something changes.
        self._dry: set[int] = set()
        self._served: dict[int, float] = {}
        self._unrecorded: list[Answered] = []
        self.caught_up = False

    @property
    def uploading(self) -> bool:
        return self._outbox.uploads.busy

    def idle_for(self) -> float:
        """Seconds since it last had work; -1 while it has some, or soon will."""
        soon = timezone.now() + _SOON
        if self._held.nudged or self._outbox.outstanding or not self.caught_up:
            return -1
        if any(work.due_at <= soon for work in self._works):
            return -1
        return time.monotonic() - self._worked

    def run(self) -> None:
        try:
            self._begin()
            while self._step():
                pass
            self._wind_down()
        except intake.Superseded:
            pass
        finally:
            self._outbox.uploads.close()
            self._salvage()

    def _begin(self) -> None:
        with transaction.atomic():
            if orphans := records.recover(self._held):
                limits.count(self._held.account, counted=orphans)
        stored = self._holding
        cursor = None if stored.pts is None else Cursor(stored.pts, stored.qts, stored.date)
        self._held.telegram.follow(cursor)
        self._held.telegram.wake()

    def _step(self) -> bool:
        held = self._held
        self._collect(self._timeout())
        if failure := held.telegram.failure:
            trouble.heed(held.account, failure)
        if failure or not held.telegram.connected or held.wanted or shutting_down.is_set():
            return False
        self._survey_if_due()
        if held.account.state != Account.State.ACTIVE:
            return False
        if self.caught_up:
            self._fill()
        return not self._finished(self)

    def _timeout(self) -> float:
        if self._held.nudged:
            return 0
        now = timezone.now()
        waits = [_BUSY_TICK if self._outbox.outstanding or self._dry else _IDLE_TICK]
        for work in self._works if self.caught_up else []:
            wait = max((work.due_at - now).total_seconds(), self._outbox.wait(work))
            if wait > 0:
                waits.append(wait)
            elif work.stream not in self._dry and self._outbox.room(work):
                return 0
        return min(waits)

    def _collect(self, timeout: float) -> None:
        connection.close()  # Back to the pool: a process has far more turns than connections.
        batch = self._held.telegram.collect(timeout, at_least=pacing.BATCH)
        self.caught_up = batch.caught_up
        self._unrecorded += self._outbox.match(batch.answers)
        if batch.answers or batch.updates or batch.cursor:
            self._store(batch)
        for outcome in self._outbox.uploads.gather():
            trouble.heed(self._held.account, outcome)

    def _store(self, batch: Batch) -> None:
        from accounts.mtproto import chats

        held = self._held
        with transaction.atomic():
            pinning = self._outbox.record(self._unrecorded)
            presses = intake.store(held, batch)
        self._unrecorded = []
        for query_id, words in presses.items():
            chats.answer_button(held.telegram, query_id, words)
        kinds = {answer.outcome.kind for answer in batch.answers}
        if kinds & CLOSES_WINDOW:
            held.telegram.reopen()
        if batch.answers:
            self._worked = time.monotonic()
        # Anything but plain success may have queued work, or changed the account's limits.
        held.nudged |= bool(pinning or batch.updates or kinds - {Kind.DONE})
        held.nudged |= bool(batch.answers and self._dry and not self._outbox.outstanding)

    def _survey_if_due(self) -> None:
        held = self._held
        interval = _BUSY_SURVEY if self._has_due_work() else _IDLE_SURVEY
        if not held.nudged and time.monotonic() - self._surveyed < interval:
            return
        held.nudged = False
        self._surveyed = time.monotonic()
        fresh = Account.objects.select_related("workspace").filter(pk=held.account.pk).first()
        if fresh is None:
            raise intake.Superseded
        held.account = fresh
        found = survey.open_work([fresh]).get(fresh.pk, [])
        works = [work for work in found if held.role.covers(work.role)]
        for stream in {w.stream for w in self._works} - {w.stream for w in works}:
            if stream > 0:
                self._dry.add(stream)
        self._settle_dry({work.stream for work in works})
        self._works = works

    def _settle_dry(self, with_work: set[int]) -> None:
        """A mailing that this account has finished may be finished altogether."""
        busy = {attempt.work.stream for attempt in self._outbox.outstanding.values()}
        emptied = {stream for stream in self._dry - with_work if stream > 0}
        for stream in emptied - busy:
            waking.settle_soon(stream)
        self._dry = emptied & busy

    def _has_due_work(self) -> bool:
        now = timezone.now()
        return bool(self._dry) or any(work.due_at <= now for work in self._works)

    def _fill(self) -> None:
        account, now = self._held.account, timezone.now()
        if account.waiting:
            return
        due = [w for w in self._works if w.due_at <= now and w.stream not in self._dry]
        for work in sorted(due, key=lambda w: (w.rank, self._served.get(w.stream, -math.inf))):
            if not (room := self._outbox.room(work)):
                continue
            self._served[work.stream] = time.monotonic()
            if self._outbox.fill(account.workspace, work, room, self._in_order_with(work)):
                # It has more, so nothing of lower rank gets what room its refused rows left.
                if not work.pressing:
                    return
            else:
                self._dry.add(work.stream)

    def _in_order_with(self, work: Work) -> list[int]:
        """Replies and one-to-one messages share an order, while the daily limit lets both go."""
        if not work.pressing:
            return [work.stream] if work.stream < 0 else []
        closed = limits.left_today(self._held.account) == 0
        return [Stream.REPLIES.value] if closed else [Stream.REPLIES.value, Stream.DIRECT.value]

    def _wind_down(self) -> None:
        telegram = self._held.telegram
        telegram.withdraw()
        deadline = time.monotonic() + _LAST_ANSWERS
        while self._outbox.outstanding and (left := deadline - time.monotonic()) > 0:
            self._collect(left)
        telegram.close()
        self._collect(0)

    def _salvage(self) -> None:
        """Record the last answers and the pace, outlasting a restart of PostgreSQL.

        Updates are dropped with their cursor, for the next holder to fetch. Answers could not be:
        a flood wait among them would be forgotten.
        """
        held = self._held
        held.telegram.close()
        self._unrecorded += self._outbox.match(held.telegram.collect(0).answers)
        deadline = time.monotonic() + settings.LEASE_SECONDS
        while True:
            try:
                connection.close()
                with transaction.atomic():
                    self._outbox.record(self._unrecorded)
                    ours = Holding.objects.filter(account=held.account, epoch=held.epoch)
                    ours.update(**self._outbox.pacer.handover())
                return
            except OUTAGES:
                if time.monotonic() > deadline or shutting_down.wait(0.2):
                    raise
