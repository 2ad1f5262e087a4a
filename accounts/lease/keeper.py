"""One thread that confirms every lease of the process, and so prolongs its right to write."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from django.conf import settings
from redis import RedisError

from accounts.lease import locks

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Claim:
    account_id: int
    token: str
    link: locks.Link
    extend: Callable[[float], None]
    lose: Callable[[], None]


_claims: set[Claim] = set()
# Held through a round, so that a key is never set again after its lease let it go.
_round = threading.Lock()
_started = threading.Lock()


def right_until(confirmation_began: float) -> float:
    """A successor waits a whole lifetime, so the last third is margin."""
    return confirmation_began + settings.LEASE_SECONDS * 2 / 3


def add(claim: Claim) -> None:
    with _round:
        _claims.add(claim)
    if _started.acquire(blocking=False):
        threading.Thread(target=_keep, name="lease-keeper", daemon=True).start()


def remove(claim: Claim) -> None:
    with _round:
        _claims.discard(claim)


def _keep() -> None:
    confirmed = time.monotonic()
    while True:
        time.sleep(min(0.25, settings.LEASE_SECONDS / 30))
        began = time.monotonic()
        if began - confirmed < settings.LEASE_SECONDS / 3:
            continue
        try:
            with _round:
                _confirm(began)
            confirmed = began
        except RedisError:
            log.warning("Leases cannot be confirmed: Redis is unreachable.")
        except Exception:
            log.exception("Leases cannot be confirmed.")


def _confirm(began: float) -> None:
    if not _claims:
        return
    link = locks.advisory.confirm()
    locked = [claim for claim in _claims if claim.link is link]
    for claim in _claims.difference(locked):
        claim.lose()
    kept = locks.keep_keys([(claim.account_id, claim.token) for claim in locked])
    for claim, ours in zip(locked, kept, strict=True):
        if ours:
            claim.extend(right_until(began))
        else:
            claim.lose()
