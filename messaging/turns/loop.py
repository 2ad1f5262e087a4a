"""A turn: take the lease, connect, and then collect, store, look for work and claim."""

import time
from datetime import timedelta

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from accounts import backoff, calls, limits, nudges, restrictions, vault
from accounts.keyring import VaultError
from accounts.lease import Busy, Lease, lease
from accounts.models import Account, Holding
from accounts.mtproto.errors import ACCOUNT_TROUBLE
from accounts.mtproto.outcomes import CLOSES_WINDOW, Kind, Outcome, TelegramError
from accounts.mtproto.updates.types import (
    Batch,
    ButtonPressed,
    Cursor,
    PrivateMessage,
    SendConfirmed,
)
from accounts.roles import Role
from accounts.workspaces.jobs import OUTAGES
from accounts.workspaces.queues import shutting_down
from messaging.turns import error_context, pins, scheduler, sender, transitions
from messaging.turns.call_runner import CallRunner
from messaging.turns.placement import Placement
from messaging.turns.scheduler import Agenda
from messaging.turns.sender import Outbox
from messaging.turns.side_effects import Answered
from messaging.updates import intake

_PATIENCE = 10
_CATCH_UP_FAILURES = ("UPDATES_UNREADABLE", "UPDATES_FAILED")


def serve(account: Account, role: Role) -> None:
    """Take a turn, unless the account's holder is doing this work already."""
    if account.state not in calls.WITH_A_SESSION or not backoff.may_dial(account):
        return
    if account.state == Account.State.HALTED and not calls.due().filter(account=account).exists():
        return
    holder = nudges.holder(account.pk)
    asks = holder is not role and (role is Role.STORY or nudges.take_invitation(account.pk, role))
    try:
        # The key may be a dead holder's, so even a turn that does not ask tries once.
        with lease(account, role, patience=_PATIENCE if asks else 0) as held:
            go_on = _hold(held)
    except Busy:
        nudges.nudge(account.pk)
    except VaultError:
        pass  # The vault has raised its alert. The sweep tries again.
    else:
        if go_on:
            # A listener that made room would only take its thread back. The sweep finds it one.
            scheduler.hand_on(
                account, listen=role is not Role.LISTEN or bool(held.telegram.failure)
            )


def _hold(held: Lease) -> bool:
    """Returns whether the next turn may begin at once. Otherwise the sweep starts it."""
    held.account.refresh_from_db()
    holding = Holding.objects.get(account=held.account)
    held.telegram.waits.update(holding.method_waits)
    runner, began = CallRunner(held), time.monotonic()
    try:
        held.connect()
    except TelegramError as error:
        restrictions.apply_outcome(held.account, error.outcome)
        restrictions.note_reachable(held.account, error.outcome.kind in ACCOUNT_TROUBLE)
        backoff.put_off(held.account, error.outcome)
        runner.run_out()
        return False
    held.count_connections()
    restrictions.note_reachable(held.account, True)
    serving = Serving(held, holding, runner)
    try:
        serving.run()
    finally:
        runner.close()
    failure = held.telegram.failure
    if failure is None:
        backoff.reset(held.account)
        return True
    if failure.kind in ACCOUNT_TROUBLE:
        CallRunner(held).run_out()
    elif failure.dc_id:
        failure = _move(held, failure)
    elif failure.reason in _CATCH_UP_FAILURES and holding.dial_failures:
        # Not the first time: one new connection cures an answer in an older layer.
        restrictions.note_deaf(held.account, failure.reason)
    lasted = time.monotonic() - began
    return not backoff.put_off(held.account, failure, lasted=lasted, useful=serving.has_sent)


def _move(held: Lease, told: Outcome) -> Outcome:
    """Follow the account to another data centre. Until that has worked, the old key is kept."""
    try:
        held.telegram.move(held.stored_session(), told.dc_id)
    except TelegramError as error:
        return error.outcome
    vault.put(held.account, vault.SESSION, held.telegram.session.to_bytes())
    return told


#: Longer than the time between two claims, so that answers are recorded in the same round.
_BUSY_TICK = 0.5
_IDLE_TICK = 1.0
#: How long a turn that is ending waits for answers. What is still out by then is in doubt.
_LAST_ANSWERS = 3.0
#: Seconds without headway in catching up, after which staff are told.
_DEAF_AFTER = 120
#: Work due this soon is worth staying for: reconnecting for it would cost more.
_SOON = timedelta(seconds=1.5)


class Serving:
    """Runs on a connected lease, until the connection ends or the account has to be given up."""

    def __init__(self, held: Lease, holding: Holding, calls: CallRunner) -> None:
        self._held = held
        self._holding = holding
        self._calls = calls
        self._placement = Placement(held)
        self._outbox = Outbox(held, self._holding)
        self._agenda = Agenda()
        self._worked = time.monotonic()
        self._unrecorded: list[Answered] = []
        self.caught_up = False
        self.has_sent = False
        #: When it was last caught up or getting there, and whether an alert may say otherwise.
        self._heard_at, self._maybe_deaf = time.monotonic(), True
        self._halted = held.account.state != Account.State.ACTIVE

    @property
    def _may_send(self) -> bool:
        account = self._held.account
        return self.caught_up and account.state == Account.State.ACTIVE and not account.waiting

    def _idle_for(self) -> float:
        """Seconds since it last had work; -1 while it has some, or soon will."""
        soon = timezone.now() + _SOON
        if self._held.nudged or self._outbox.outstanding or not self.caught_up:
            return -1
        if self._calls.busy or self._outbox.uploads.busy:
            return -1
        if any(work.due_at <= soon for work in self._agenda.works):
            return -1
        return time.monotonic() - self._worked

    def run(self) -> None:
        try:
            self._begin()
            while self._step():
                pass
            self._wind_down()
        except Superseded:
            pass
        finally:
            self._outbox.uploads.close()
            self._salvage()

    def _begin(self) -> None:
        with transaction.atomic():
            if orphans := transitions.recover(self._held):
                limits.count(self._held.account, counted=orphans)
        self._calls.open()
        if self._halted:
            self._held.telegram.wake()
            return
        stored = self._holding
        cursor = None if stored.pts is None else Cursor(stored.pts, stored.qts, stored.date)
        self._held.telegram.follow(cursor)
        self._held.telegram.wake()

    def _step(self) -> bool:
        held = self._held
        self._collect(self._timeout())
        if failure := held.telegram.failure:
            restrictions.apply_outcome(held.account, failure)
        if failure or not held.telegram.connected or held.wanted or shutting_down.is_set():
            return False
        self._save_waits()
        self._watch_hearing()
        if (held.nudged and not self._agenda.nudge_delay) or self._agenda.stale:
            self._survey()
        if held.account.state != Account.State.ACTIVE:
            # A halted account sends nothing, yet a check still needs its connection.
            self._outbox.isolation.withdraw()
            held.telegram.withdraw()
            return held.account.state == Account.State.HALTED and self._calls.busy
        if self._halted:
            return False  # It has been resumed, and the next turn begins by catching up.
        if self._may_send:
            self._fill()
            self._outbox.isolation.advance(len(self._outbox.outstanding))
        else:
            self._outbox.isolation.withdraw()
        idle_for = self._idle_for()
        self._placement.review(self._agenda.works, idle=idle_for >= 0)
        return self._outbox.uploads.busy or not self._placement.must_make_room(idle_for)

    def _save_waits(self) -> None:
        waits = dict(self._held.telegram.waits)
        if waits != self._holding.method_waits:
            self._holding.method_waits = waits
            self._holding.save(update_fields=["method_waits"])

    def _watch_hearing(self) -> None:
        account = self._held.account
        if self.caught_up and self._maybe_deaf and not self._halted:
            self._maybe_deaf = False
            restrictions.note_hearing(account)
        elif time.monotonic() - self._heard_at > _DEAF_AFTER:
            self._heard_at, self._maybe_deaf = time.monotonic(), True
            restrictions.note_deaf(account, "NO_ANSWER")

    def _timeout(self) -> float:
        agenda, outbox, now = self._agenda, self._outbox, timezone.now()
        # Read first: one that ran out after the look for room would be slept through.
        waits = [max((w.due_at - now).total_seconds(), outbox.wait(w)) for w in agenda.works]
        if self._may_send and any(map(outbox.room, agenda.ready())):
            return 0
        if self._held.nudged:
            return agenda.nudge_delay
        tick = _BUSY_TICK if outbox.outstanding or agenda.unsettled else _IDLE_TICK
        return min([tick, *(wait for wait in waits if wait > 0)])

    def _collect(self, timeout: float) -> None:
        connection.close()  # Back to the pool: a process has far more turns than connections.
        batch = self._held.telegram.collect(timeout, at_least=sender.BATCH)
        self.caught_up = batch.caught_up
        if batch.caught_up or batch.cursor:
            self._heard_at = time.monotonic()
        self._unrecorded += self._outbox.match(batch.answers)
        if batch.answers or batch.updates or batch.cursor:
            self._store(batch)
        for outcome in self._outbox.uploads.gather():
            restrictions.apply_outcome(self._held.account, outcome)

    def _store(self, batch: Batch) -> None:
        held = self._held
        pinning = False
        if self._unrecorded:
            with transaction.atomic():
                pinning = self._outbox.record(self._unrecorded)
            self._unrecorded = []
        if batch.updates:
            with transaction.atomic():
                _store_updates(held, batch)
        else:
            _move_cursor(held, batch)
        kinds = {answer.outcome.kind for answer in batch.answers}
        self.has_sent |= Kind.DONE in kinds
        if kinds & CLOSES_WINDOW:
            held.telegram.reopen()
        if batch.answers:
            self._worked = time.monotonic()
        # Anything but plain success may have queued work, or changed the account's limits.
        others = any(not isinstance(u, PrivateMessage | ButtonPressed) for u in batch.updates)
        held.nudged |= bool(pinning or others or kinds - {Kind.DONE})
        held.nudged |= bool(
            batch.answers and self._agenda.unsettled and not self._outbox.outstanding
        )

    def _survey(self) -> None:
        held = self._held
        held.nudged = False
        fresh = Account.objects.select_related("workspace").filter(pk=held.account.pk).first()
        if fresh is None:
            raise Superseded
        held.account = fresh
        found = scheduler.open_work([fresh]).get(fresh.pk, [])
        self._agenda.renew(
            self._placement.admit([work for work in found if held.role.covers(work.role)]),
            in_flight=(attempt.work for attempt in self._outbox.outstanding.values()),
        )

    def _fill(self) -> None:
        for work in self._agenda.ready():
            if room := self._outbox.room(work):
                with error_context.on(work.campaign_id):
                    has_more = self._outbox.fill(work, room)
                self._agenda.note_claim(work, has_more=has_more)
                # Nothing of lower rank gets the room that its refused rows left.
                if has_more and not work.pressing:
                    return

    def _wind_down(self) -> None:
        telegram = self._held.telegram
        self._outbox.isolation.withdraw()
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
        self._outbox.isolation.withdraw()
        held.telegram.close()
        self._unrecorded += self._outbox.match(held.telegram.collect(0).answers)
        deadline = time.monotonic() + settings.LEASE_SECONDS
        while True:
            try:
                connection.close()
                with transaction.atomic():
                    self._outbox.record(self._unrecorded)
                    ours = Holding.objects.filter(account=held.account, epoch=held.epoch)
                    waits = dict(held.telegram.waits)
                    ours.update(method_waits=waits, **self._outbox.pacer.handover())
                return
            except OUTAGES:
                if time.monotonic() > deadline or shutting_down.wait(0.2):
                    raise


class Superseded(Exception):
    """Another holder has raised the epoch, and will take in these updates itself."""


def _store_updates(held: Lease, batch: Batch) -> None:
    """Call it in a transaction."""
    _move_cursor(held, batch)
    confirmed = transitions.confirm(
        held, [u for u in batch.updates if isinstance(u, SendConfirmed)]
    )
    if confirmed:
        limits.count(held.account, sent=len(confirmed))
        pins.queue_for(confirmed)
    intake.store(held.account, [u for u in batch.updates if not isinstance(u, SendConfirmed)])


def _move_cursor(held: Lease, batch: Batch) -> None:
    fields: dict[str, object] = {"epoch": held.epoch}
    if batch.cursor:
        fields |= {"pts": batch.cursor.pts, "qts": batch.cursor.qts, "date": batch.cursor.date}
    if batch.answers:
        fields["last_used_at"] = timezone.now()
    if not Holding.objects.filter(account=held.account, epoch=held.epoch).update(**fields):
        raise Superseded
