"""The levels that a workspace's accounts climb: one ramp for user accounts, one for bots."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from django.utils.translation import gettext as _

from accounts.models import Account
from accounts.workspaces.errors import Refusal
from warming.models import Ramp

MOST_LEVELS = 20
HIGHEST_LIMIT = 100_000_000
MOST_CLEAN_DAYS = 30


class Level(NamedTuple):
    daily_limit: int
    #: Needed at this level to reach the next.
    clean_days: int


def _ramp(*limits: int) -> tuple[Level, ...]:
    return tuple(Level(limit, 3) for limit in limits)


# Telegram publishes no daily figures. These are Pregon's own, and err on the low side.
DEFAULTS: dict[str, tuple[Level, ...]] = {
    Account.Kind.USER: _ramp(20, 40, 70, 100, 150, 200),
    Account.Kind.BOT: _ramp(1000, 2500, 5000, 10_000, 25_000, 50_000, 100_000),
}


def levels(workspace_id: int, kind: str) -> Sequence[Level]:
    """Level 1 comes first."""
    stored = Ramp.objects.filter(workspace_id=workspace_id, kind=kind).first()
    return [Level(*each) for each in stored.levels] if stored else DEFAULTS[kind]


def of(account: Account) -> Sequence[Level]:
    return levels(account.workspace_id, account.kind)


def check(given: Sequence[Level]) -> None:
    if not 1 <= len(given) <= MOST_LEVELS:
        detail = _("A ramp has from 1 to %(most)d levels.") % {"most": MOST_LEVELS}
        raise Refusal(detail, code="out_of_range", field="levels")
    for index, level in enumerate(given):
        _check_range(index, "daily_limit", level.daily_limit, HIGHEST_LIMIT)
        _check_range(index, "clean_days", level.clean_days, MOST_CLEAN_DAYS)
    for index, (lower, higher) in enumerate(pairwise(given), 1):
        if higher.daily_limit <= lower.daily_limit:
            detail = _("Level %(level)d must allow more than the %(limit)d of the level below.")
            words = detail % {"level": index + 1, "limit": lower.daily_limit}
            raise Refusal(words, code="not_rising", field=f"levels.{index}.daily_limit")


def _check_range(index: int, name: str, value: int, most: int) -> None:
    if not 1 <= value <= most:
        detail = _("Level %(level)d: give from 1 to %(most)d.") % {"level": index + 1, "most": most}
        raise Refusal(detail, code="out_of_range", field=f"levels.{index}.{name}")
