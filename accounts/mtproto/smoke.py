"""Checks what Pregon assumes of Telegram, on a session of its own.

It writes only to the person who opens its one-time link, and logs the session out at the end.
"""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from accounts.mtproto import login
from accounts.mtproto.client import Telegram
from accounts.mtproto.outcomes import Kind, Outcome, TelegramError
from accounts.mtproto.requests import Body, Delete, Edit, Outgoing, Request, Send
from accounts.mtproto.updates import Batch, Cursor, PrivateMessage
from accounts.mtproto.values import Peer, Target, Timings

_DISCONNECT_DELAY = 3
_ANSWER_SECONDS = 20
_CHAT_GAP = 1.1


@dataclass(frozen=True)
class Finding:
    assumption: str
    holds: bool
    seen: str = ""


class SmokeTest:
    def __init__(self, target: Target, *, patience: float) -> None:
        """`patience` is how long the operator has to open the link."""
        self._target = target
        self._patience = patience
        self._telegram = self._client(Timings())

    def run(self, token: str, invite: Callable[[str], None]) -> Iterator[Finding]:
        """Raises `TelegramError` if it cannot log in, and `TimeoutError` if nobody comes."""
        try:
            self._telegram.connect()
            bot = login.bot(self._telegram, token)
            try:
                yield from self._check(bot.username, invite)
            finally:
                self._log_out()
        finally:
            self._telegram.close()

    def _check(self, username: str, invite: Callable[[str], None]) -> Iterator[Finding]:
        self._telegram.follow(None)
        before = next(batch.cursor for batch in self._batches(_ANSWER_SECONDS) if batch.cursor)
        code = f"smoke-{secrets.token_hex(6)}"
        invite(f"https://t.me/{username}?start={code}")
        person = self._hear(code, self._patience).person
        yield self._catch_up(before, code)
        yield from self._messages(Peer(person.id, person.access_hash))
        yield self._ping_delay()

    def _client(self, timings: Timings) -> Telegram:
        until = time.monotonic() + self._patience + 600
        return Telegram(self._target, right_until=until, timings=timings)

    def _reconnect(self, timings: Timings) -> None:
        session = self._telegram.session
        self._telegram.close()
        self._telegram = self._client(timings)
        self._telegram.connect(session)

    def _batches(self, seconds: float) -> Iterator[Batch]:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            yield self._telegram.collect(left)
            if not self._telegram.connected:
                raise TelegramError(self._telegram.failure or Outcome(Kind.DISCONNECTED))
        raise TimeoutError

    def _hear(self, code: str, seconds: float) -> PrivateMessage:
        return next(
            update
            for batch in self._batches(seconds)
            for update in batch.updates
            if isinstance(update, PrivateMessage) and update.text == f"/start {code}"
        )

    def _catch_up(self, before: Cursor, code: str) -> Finding:
        assumption = "catch-up replays a message from before this connection"
        self._reconnect(Timings())
        self._telegram.follow(before)
        try:
            self._hear(code, _ANSWER_SECONDS)
        except TimeoutError:
            return Finding(assumption, False, "it was not replayed")
        return Finding(assumption, True)

    def _do(self, request: Request) -> Outcome:
        self._telegram.submit([Outgoing(0, request, _CHAT_GAP, time.monotonic() + _ANSWER_SECONDS)])
        batches = self._batches(2 * _ANSWER_SECONDS)
        return next(answer.outcome for batch in batches for answer in batch.answers)

    def _messages(self, peer: Peer) -> Iterator[Finding]:
        send = Send(peer, Body("Pregon is testing this bot."), (secrets.randbits(63),))
        first = self._do(send)
        yield _finding("a message is sent, and its id comes back", first)
        if first.kind is not Kind.DONE:
            return
        second = self._do(send)
        same = second.message_ids == first.message_ids
        seen = "" if same else second.reason or "a second message was sent"
        yield Finding("a repeated random_id gives the first message", same, seen)
        edit = Edit(peer, first.message_ids[0], Body("Pregon has tested this bot."))
        yield _finding("a message can be edited", self._do(edit))
        delete = Delete(peer, tuple({*first.message_ids, *second.message_ids}))
        yield _finding("a message can be deleted", self._do(delete))

    def _ping_delay(self) -> Finding:
        assumption = "ping_delay_disconnect closes a silent connection"
        self._reconnect(Timings(ping_interval=3600, disconnect_delay=_DISCONNECT_DELAY))
        began = time.monotonic()
        with suppress(TelegramError, TimeoutError):
            list(self._batches(_DISCONNECT_DELAY + 5))
        failure, took = self._telegram.failure, time.monotonic() - began
        closed = failure is not None and failure.reason == "CONNECTION_LOST"
        seen = (
            f"asked for {_DISCONNECT_DELAY} s; {'closed' if closed else 'open'} after {took:.1f} s"
        )
        return Finding(assumption, closed, seen)

    def _log_out(self) -> None:
        with suppress(TelegramError):
            self._reconnect(Timings())
            login.log_out(self._telegram)


def _finding(assumption: str, outcome: Outcome) -> Finding:
    done = outcome.kind is Kind.DONE
    return Finding(assumption, done, "" if done else outcome.reason or outcome.kind.value)
