"""Pace, flood waits, cooldowns and the daily limit. All are stored, so they outlive a holder."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone

from accounts.models import Account, DailyUse, FloodEpisode
from accounts.workspaces import events, sql

BOT_RATE = 30.0
PAID_RATE = 1000.0
# Telegram publishes no figure for user accounts.
USER_RATE = 1.0
USER_DEFAULT_RATE = 0.5
# The customer's own code sends from the same allowance.
SEND_ONLY_DEFAULT_RATE = 20.0

PERSON_GAP = 1.0
GROUP_GAP = 3.0

SLOWDOWN = 0.75
SLOWEST = 0.2
RECOVERY = timedelta(minutes=20)  # from a standstill to full pace

_COUNT = """
INSERT INTO accounts_dailyuse AS use (workspace_id, account_id, day, sent, counted, errors)
VALUES (%(workspace)s, %(account)s, %(day)s, %(sent)s, %(counted)s, %(errors)s)
ON CONFLICT (account_id, day) DO UPDATE
SET sent = use.sent + excluded.sent,
    counted = use.counted + excluded.counted,
    errors = use.errors + excluded.errors
"""


def highest_rate(account: Account) -> float:
    """The most messages a second that staff may set."""
    if not account.is_bot:
        return USER_RATE
    return (settings.SANDBOX_PORT and settings.SANDBOX_BOT_RATE) or BOT_RATE


def usual_rate(account: Account) -> float:
    if account.messages_per_second:
        return min(account.messages_per_second, highest_rate(account))
    if not account.is_bot:
        return USER_DEFAULT_RATE
    return SEND_ONLY_DEFAULT_RATE if account.send_only else highest_rate(account)


def rate(account: Account, *, broadcast: bool = True, paid: bool = False) -> float:
    """Messages a second, now."""
    full = PAID_RATE if paid else usual_rate(account)
    halved = broadcast and account.cooling
    return full * _recovered(account) * (0.5 if halved else 1)


def _recovered(account: Account) -> float:
    if account.wait_until is None:
        return 1
    since = max(timezone.now() - account.wait_until, timedelta())
    return min(1, account.slowed_to + since / RECOVERY)


def may_broadcast(account: Account) -> bool:
    return account.is_bot or not account.cooling


def campaign_rate(account: Account) -> float:
    """Messages a second that a campaign gets now: 0 while anything holds it up."""
    open_now = account.can_send and may_broadcast(account) and left_today(account) != 0
    return rate(account) if open_now else 0


def with_todays_use() -> QuerySet[Account]:
    """For a display of many: `left_today` then answers as of this query, with none of its own."""
    today = DailyUse.objects.filter(account=OuterRef("pk"), day=timezone.now().date())
    return Account.objects.annotate(counted_today=Subquery(today.values("counted")))


def left_today(account: Account) -> int | None:
    """None where the account has no daily limit."""
    if account.daily_limit is None:
        return None
    if hasattr(account, "counted_today"):
        return max(0, account.daily_limit - int(account.counted_today or 0))
    today = DailyUse.objects.filter(account=account, day=timezone.now().date())
    return max(0, account.daily_limit - (today.values_list("counted", flat=True).first() or 0))


def count(account: Account, *, sent: int = 0, counted: int = 0, errors: int = 0) -> None:
    where = {"workspace": account.workspace_id, "account": account.pk, "day": timezone.now().date()}
    sql.run(_COUNT, where | {"sent": sent, "counted": counted, "errors": errors})


@transaction.atomic
def flood_wait(account: Account, seconds: int, *, written_at: datetime) -> None:
    """Obey a wait. A request written before the last wait ended belongs to that wait's episode."""
    account.refresh_from_db(from_queryset=Account.objects.select_for_update(no_key=True))
    now = timezone.now()
    if account.wait_until is not None and written_at < account.wait_until:
        latest = account.episodes.order_by("-began_at").values("pk")[:1]
        FloodEpisode.objects.filter(pk__in=latest, seconds__lt=seconds).update(seconds=seconds)
    else:
        account.slowed_to = max(SLOWEST, _recovered(account) * SLOWDOWN)
        _begin_episode(account, seconds, now)
    account.wait_until = max(now + timedelta(seconds=seconds), account.wait_until or now)
    account.save(update_fields=["slowed_to", "wait_until", "cooldown_until"])


def _begin_episode(account: Account, seconds: int, now: datetime) -> None:
    # Episodes that led to the last cooldown are spent, even if staff lifted it.
    last = account.episodes.filter(started_cooldown=True).order_by("-began_at").first()
    since = max(now - timedelta(hours=1), last.began_at) if last else now - timedelta(hours=1)
    recent = account.episodes.filter(began_at__gt=since).count() + 1
    cooldown = recent >= settings.COOLDOWN_EPISODES
    account.episodes.create(
        workspace_id=account.workspace_id, began_at=now, seconds=seconds, started_cooldown=cooldown
    )
    events.record("account.flood_wait", account, seconds=seconds)
    if cooldown:
        usual_end = now + timedelta(hours=settings.COOLDOWN_HOURS)
        account.cooldown_until = max(usual_end, account.cooldown_until or now)
        events.record("account.cooldown", account, until=account.cooldown_until)
