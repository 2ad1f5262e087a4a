"""The first three things that a new workspace does."""

from dataclasses import dataclass

from accounts.models import Account
from accounts.workspaces.models import Event
from campaigns.models import Campaign
from messaging.models import Delivery, Stream


@dataclass(frozen=True)
class Checklist:
    connected: bool
    subscribed: bool
    tested: bool
    #: Where people subscribe to its first bot.
    link: str | None

    @property
    def done(self) -> bool:
        """A workspace that only posts to channels never has a subscriber."""
        return self.connected and self.tested


def of(accounts: list[Account], subscribers: int) -> Checklist:
    connected = [account for account in accounts if account.telegram_id]
    links = (f"https://t.me/{each.username}" for each in connected if each.is_bot)
    return Checklist(bool(connected), subscribers > 0, _has_sent(), next(links, None))


def _has_sent() -> bool:
    # The audit log comes last: it is short only in a workspace that has sent nothing.
    return (
        Campaign.objects.filter(mailing__isnull=False).exists()
        or Delivery.objects.filter(stream=Stream.DIRECT.value).order_by("pk").first() is not None
        or Event.objects.exclude(actor="").filter(kind="campaign.tested").exists()
    )
