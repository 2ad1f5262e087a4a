"""Promotes after clean days of real traffic, and demotes on trouble.

Each move spends its evidence, so the planner can run at any time and as often as it likes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from accounts import changes
from accounts.models import Account
from warming import levels, ramps, traffic
from warming.models import LevelChange
from warming.traffic import Day

Cause = LevelChange.Cause

#: Fewer stops than this demote no account, however little it sent.
FEWEST_STOPS = 5
#: A day is clean up to these rates. One stop or one error never spoils it.
CLEAN_STOP_PERCENT = 2
CLEAN_ERROR_PERCENT = 5

_CLEAN_DAYS_LAST = 90
_TROUBLE_LASTS = 14


@dataclass(frozen=True)
class Progress:
    clean_days: int
    days_needed: int
    #: What a day must send to count.
    least_messages: int


@transaction.atomic
def plan(account: Account) -> None:
    changes.lock(account)
    if account.telegram_id is None:
        return
    levels.enrol(account)
    if account.level and not _demote(account):
        _promote(account)


def _demote(account: Account) -> bool:
    """At the lowest level the account stays, and its clean days start again."""
    fresh_start = [Cause.JOINED, Cause.COOLDOWN, Cause.STOPS, Cause.STAFF]
    start = _since_last(account, fresh_start, _TROUBLE_LASTS)
    lower = max(account.level - 1, 1)
    if account.episodes.filter(started_cooldown=True, began_at__gt=start).exists():
        levels.move(account, lower, Cause.COOLDOWN)
        return True
    days = traffic.since(account, start)
    # Good days do not hide a bad one, and small bad days add up.
    if bad := next(filter(_drove_people_away, [*days, traffic.total(days)]), None):
        levels.move(account, lower, Cause.STOPS, stops=bad.stops, sent=max(bad.sent, bad.stops))
    return bad is not None


def _drove_people_away(day: Day) -> bool:
    return day.stops >= max(FEWEST_STOPS, day.sent * float(settings.RAMP_STOP_PERCENT) / 100)


def _promote(account: Account) -> None:
    if account.state != Account.State.ACTIVE or account.cooling:
        return
    if (made := progress(account)) and made.clean_days >= made.days_needed:
        least = made.least_messages
        levels.move(account, account.level + 1, Cause.CLEAN_DAYS, days=made.clean_days, least=least)


def progress(account: Account) -> Progress | None:
    """None off the ramp and at its top. A quiet day neither counts nor spoils; a bad one resets."""
    ramp = ramps.of(account)
    if not 0 < account.level < len(ramp):
        return None
    level = ramp[account.level - 1]
    least = max(1, math.ceil(level.daily_limit * settings.RAMP_USE_PERCENT / 100))
    moves = [cause for cause in Cause if cause != Cause.RAMP_EDITED]
    start = _since_last(account, moves, _CLEAN_DAYS_LAST)
    today, clean_days = timezone.now().date(), 0
    for day in traffic.since(account, traffic.start_of((today - start.date()).days)):
        if not is_clean(day):
            clean_days = 0
        elif day.day < today and day.sent >= least:
            clean_days += 1
    return Progress(clean_days, level.clean_days, least)


def is_clean(day: Day) -> bool:
    return (
        not day.flood_episodes
        and day.stops <= max(1, day.sent * CLEAN_STOP_PERCENT / 100)
        and day.errors <= max(1, day.sent * CLEAN_ERROR_PERCENT / 100)
    )


def _since_last(account: Account, causes: Sequence[Cause], most_days: int) -> datetime:
    earliest = traffic.start_of(most_days)
    last = account.level_changes.filter(cause__in=causes, at__gt=earliest).order_by("at").last()
    return last.at if last else earliest
