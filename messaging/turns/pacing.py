"""How much may be claimed, so that it all starts within a second; and which chats must rest."""

import math
import time
from datetime import UTC, datetime

from accounts import limits
from accounts.lease import Lease
from accounts.models import Holding
from messaging.turns.claims import Claim

#: Claim when the window would run dry within this many seconds, and fill it to the horizon.
LOW_WATER = 0.4
HORIZON = 0.8
#: A claim that is not written by then is released, so a pause or stop bites within two seconds.
SHELF_LIFE = 1.5

#: Claimed and unanswered at once: the window, and enough behind it to cover a round of recording.
MOST = 640
BATCH = 256


class Pacer:
    def __init__(self, held: Lease, holding: Holding) -> None:
        self._held = held
        self._booked_until = 0.0
        self._busy_chats = {int(pk): free_at for pk, free_at in holding.busy_chats.items()}
        if holding.next_send_at is not None:
            pause = holding.next_send_at.timestamp() - time.time()
            held.telegram.hold_until(time.monotonic() + pause)

    def wait(self, gap: float, ahead: int | None) -> float:
        """Seconds until a claim is worth it. `ahead`: it passes all but that many in the window."""
        return self._start(gap, ahead) - LOW_WATER - time.monotonic()

    def room(self, gap: float, ahead: int | None) -> int:
        lead = self._start(gap, ahead) - time.monotonic()
        return 0 if lead > LOW_WATER else math.floor((HORIZON - lead) / gap) + 1

    def _start(self, gap: float, ahead: int | None) -> float:
        slot = max(time.monotonic(), self._held.telegram.next_slot)
        return max(slot, self._booked_until) if ahead is None else slot + ahead * gap

    def book(self, seconds: float) -> None:
        self._booked_until = self._start(0, None) + seconds

    def emptied(self) -> None:
        self._booked_until = 0

    def chat_free_at(self, claim: Claim, now: datetime) -> datetime | None:
        """None if the chat may be written to now."""
        if not claim.is_person:
            return claim.chat_free_at if claim.chat_free_at and claim.chat_free_at > now else None
        free_at = self._busy_chats.get(claim.destination_id or 0)
        if free_at is None or free_at <= now.timestamp():
            return None
        return datetime.fromtimestamp(free_at, UTC)

    def answered(self, contact_ids: list[int]) -> None:
        """The gap runs from the answer, as only then is the message sure to have arrived."""
        now = time.time()
        self._busy_chats = {pk: at for pk, at in self._busy_chats.items() if at > now}
        self._busy_chats |= dict.fromkeys(contact_ids, now + limits.PERSON_GAP)

    def handover(self) -> dict[str, object]:
        """The fields of `Holding` that carry the pace to the next holder."""
        self.answered([])
        next_send = time.time() + max(0, self._held.telegram.next_slot - time.monotonic())
        return {
            "next_send_at": datetime.fromtimestamp(next_send, UTC),
            "busy_chats": self._busy_chats,
        }
