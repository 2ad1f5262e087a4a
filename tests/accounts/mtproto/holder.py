"""The thread that holds an account, as a test plays it."""

import itertools
import secrets
import time

from accounts.mtproto.outcomes import TelegramError
from accounts.mtproto.requests import Body, Outgoing, Send
from accounts.mtproto.values import Peer

PATIENCE = 20
_keys = itertools.count(1)


def send(to, text="Hello", *, parts=1, paid=False, **body):
    peer = to if isinstance(to, Peer) else Peer(to)
    return Send(peer, Body(text, **body), tuple(secrets.randbits(63) for _ in range(parts)), paid)


def outgoing(request, gap=0, within=PATIENCE, urgent=False):
    return Outgoing(next(_keys), request, gap, time.monotonic() + within, urgent)


def failure_of(function, *args, **kwargs):
    try:
        function(*args, **kwargs)
    except TelegramError as error:
        return error.outcome
    raise AssertionError(f"{function.__name__} succeeded")


class Holder:
    """Keeps all that it collects."""

    def __init__(self, telegram, account=None):
        self.telegram, self.account = telegram, account
        self.answers, self.updates, self.batches = {}, [], []
        self.cursor, self.caught_up = None, False

    def collect(self, timeout=0, **options):
        batch = self.telegram.collect(timeout, **options)
        self.batches.append(batch)
        for answer in batch.answers:
            assert answer.key not in self.answers, "answered twice"
            self.answers[answer.key] = answer
        self.updates += batch.updates
        self.cursor, self.caught_up = batch.cursor or self.cursor, batch.caught_up
        return batch

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"still waiting, with {self.updates}"
            self.collect(0.02)

    def follow(self, cursor=None):
        self.telegram.follow(cursor)
        self.caught_up = False
        self.until(lambda: self.caught_up)
        return self

    def wait_for(self, items):
        self.until(lambda: all(item.key in self.answers for item in items))
        return [self.answers[item.key] for item in items]

    def run(self, items):
        self.telegram.submit(items)
        return self.wait_for(items)

    def do(self, request):
        return self.run([outgoing(request)])[0].outcome

    def heard(self, kind, count=1):
        def found():
            return [update for update in self.updates if isinstance(update, kind)]

        self.until(lambda: len(found()) >= count)
        return found()
