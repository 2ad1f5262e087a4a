"""Finds the message that cuts the connection, without charging those in flight beside it.

A cut leaves every request in the window unanswered, so it says nothing about any one of them. A
delivery that has met several is a suspect and goes alone. Only then can a cut be its failure.
"""

import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace

from accounts.lease import Lease
from accounts.mtproto.outcomes import Answer, Kind
from accounts.mtproto.requests import Outgoing
from messaging.models import LogEntry
from messaging.turns.claims import Claim

#: The ways for a connection to end that a request can cause. Silence or a lost lease is none.
_CUTS = ("CONNECTION_LOST", "TRANSPORT_ERROR", "MESSAGE_REJECTED", "PACKET_INVALID")
_ALONE_AFTER = 2
#: Its first cut alone may still be chance.
_FREE_CUTS = _ALONE_AFTER + 1


class Isolation:
    def __init__(self, held: Lease) -> None:
        self._held = held
        #: The cuts that each unanswered suspect has met, by delivery.
        self._suspects: dict[int, int] = {}
        self._waiting: deque[Outgoing] = deque()

    @property
    def busy(self) -> bool:
        """Nothing else may be claimed meanwhile."""
        return bool(self._suspects)

    def submit(self, items: Sequence[Outgoing], cuts: Counter[int]) -> None:
        """Hand the items to the window, but keep the suspects for `advance`."""
        if cuts:
            self._waiting.extend(item for item in items if cuts[item.key] >= _ALONE_AFTER)
            self._suspects = {item.key: cuts[item.key] for item in self._waiting}
            items = [item for item in items if item.key not in self._suspects]
        self._held.telegram.submit(items)

    def advance(self, unanswered: int) -> None:
        """Let the next suspect go, once all that is unanswered is waiting here."""
        if self._waiting and self._waiting[0].deadline <= time.monotonic():
            self.withdraw()
        if self._waiting and unanswered == len(self._waiting):
            self._held.telegram.submit([self._waiting.popleft()])

    def withdraw(self) -> None:
        """Have the window answer those that wait as unwritten."""
        if self._waiting:
            self._held.telegram.submit([replace(item, deadline=0) for item in self._waiting])
            self._waiting.clear()

    def judge(self, answer: Answer) -> Answer:
        """A cut that is the suspect's own doing counts like an error 500."""
        outcome = answer.outcome
        if self._suspects.pop(answer.key, 0) >= _FREE_CUTS and outcome.reason in _CUTS:
            return replace(answer, outcome=replace(outcome, kind=Kind.IN_DOUBT))
        return answer


def cuts_met(claims: Sequence[Claim]) -> Counter[int]:
    doubtful = [claim.id for claim in claims if claim.was_in_doubt]
    if not doubtful:
        return Counter()
    cuts = LogEntry.objects.filter(delivery__in=doubtful, reason__in=_CUTS)
    return Counter(cuts.values_list("delivery", flat=True))
