"""What a holder knows of its streams between two surveys, and which it claims from next."""

import math
import time
from collections.abc import Iterable

from django.utils import timezone

from messaging import waking
from messaging.turns.survey import Work

_BUSY_SURVEY = 0.5
_IDLE_SURVEY = 60.0


class Agenda:
    def __init__(self) -> None:
        self.works: list[Work] = []
        self._surveyed = time.monotonic()
        self._served: dict[int, float] = {}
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
        interval = _BUSY_SURVEY if self.unsettled or self.ready() else _IDLE_SURVEY
        return time.monotonic() - self._surveyed >= interval

    def renew(self, works: list[Work], in_flight: Iterable[Work]) -> None:
        """Take a new survey. A mailing that this account has finished may be over altogether."""
        mailings = self._ending | {work.stream for work in self.works if work.stream > 0}
        emptied = mailings - {work.stream for work in works}
        self._ending = emptied & {work.stream for work in in_flight}
        for mailing_id in emptied - self._ending:
            waking.settle_soon(mailing_id)
        self.works, self._dry, self._surveyed = works, set(), time.monotonic()

    def ready(self) -> list[Work]:
        """By rank, and within a rank in rotation."""
        now = timezone.now()
        due = [work for work in self.works if work.due_at <= now and work.stream not in self._dry]
        return sorted(due, key=lambda work: (work.rank, self._served.get(work.stream, -math.inf)))

    def note_claim(self, work: Work, *, has_more: bool) -> None:
        self._served[work.stream] = time.monotonic()
        if not has_more:
            self._dry.add(work.stream)
