"""The health score: 100, less the points of each cause."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

from django.db import transaction
from django.utils.translation import gettext_lazy as _

from accounts import changes
from accounts.models import Account
from warming import traffic
from warming.models import Health

DAYS = 7
#: Rates are taken of at least so many messages, so one stop after three is no disaster.
_SMALLEST_SAMPLE = 100

_STATE_POINTS: dict[str, int] = {
    Account.State.BANNED: 100,
    Account.State.HALTED: 70,
    Account.State.LOGGED_OUT: 50,
}

_WORDS = {
    "banned": _("Telegram has banned the account."),
    "halted": _("Telegram has restricted the account."),
    "logged_out": _("The session has ended."),
    "cooldown": _("The account is in a cooldown."),
    "offline": _("Telegram cannot be reached."),
    "flood_waits": _("Flood episodes in the last 7 days: %(count)d."),
    "stops": _("Stops and blocks in the last 7 days: %(count)d, with %(sent)d sent."),
    "errors": _("Errors in the last 7 days: %(count)d, with %(sent)d sent."),
    "rights_lost": _("Chats where it lost the right to post in the last 7 days: %(count)d."),
}


@dataclass(frozen=True)
class Cause:
    code: str
    points: int
    figures: dict[str, int] = field(default_factory=dict)

    @property
    def detail(self) -> str:
        return str(_WORDS[self.code]) % self.figures


def causes(account: Account) -> list[Cause]:
    """Those of the stored score, gravest first."""
    stored = Health.objects.filter(account=account).first()
    return [Cause(**each) for each in stored.causes] if stored else []


def rescore(account: Account) -> None:
    if _assess(account) == causes(account):
        return
    with transaction.atomic():
        changes.lock(account)
        found = _assess(account)
        account.health = max(0, 100 - sum(cause.points for cause in found))
        account.save(update_fields=["health"])
        Health.objects.update_or_create(
            workspace_id=account.workspace_id,
            account=account,
            defaults={"causes": [asdict(cause) for cause in found]},
        )


def _assess(account: Account) -> list[Cause]:
    found = (cause for cause in (*_of_state(account), *_of_week(account)) if cause.points)
    return sorted(found, key=lambda cause: -cause.points)


def _of_state(account: Account) -> Iterator[Cause]:
    yield Cause(str(account.state), _STATE_POINTS.get(account.state, 0))
    yield Cause("cooldown", 25 if account.cooling else 0)
    yield Cause("offline", 10 if account.offline_since else 0)


def _of_week(account: Account) -> Iterator[Cause]:
    start = traffic.start_of(DAYS - 1)
    week = traffic.total(traffic.since(account, start))
    percent = 100 / max(week.sent, _SMALLEST_SAMPLE)
    stop_points = min(40, round(5 * week.stops * percent))
    yield Cause("stops", stop_points, {"count": week.stops, "sent": week.sent})
    error_points = min(20, round(week.errors * percent))
    yield Cause("errors", error_points, {"count": week.errors, "sent": week.sent})
    yield Cause("flood_waits", min(25, 5 * week.flood_episodes), {"count": week.flood_episodes})
    lost = account.rights.filter(lost_at__gte=start).count()
    yield Cause("rights_lost", min(10, 2 * lost), {"count": lost})
