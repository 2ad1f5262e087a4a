"""Questions about Stories. Posting and deleting one go through the window."""

from collections.abc import Sequence

from pyrogram import raw

from accounts.mtproto import login, peers
from accounts.mtproto.client import Telegram
from accounts.mtproto.errors import refusal
from accounts.mtproto.values import Peer, StoryLimits

_AT_ONCE = 100
# The name in Telegram's configuration, then the documented values without and with Premium.
_LIMITS = {
    "caption": ("story_caption_length_limit", 200, 2048),
    "active": ("story_expiring_limit", 3, 100),
    "weekly": ("stories_sent_weekly_limit", 7, 700),
    "monthly": ("stories_sent_monthly_limit", 30, 3000),
}


def can_post(telegram: Telegram, peer: Peer | None) -> None:
    """Raise `TelegramError` with Telegram's reason if a Story may not be posted now."""
    answer = telegram.ask(raw.functions.stories.CanSendStory(peer=peers.input_peer(peer)))
    if answer.count_remains <= 0:
        raise refusal("STORIES_TOO_MUCH")


def views(telegram: Telegram, peer: Peer | None, ids: Sequence[int]) -> dict[int, int]:
    """Views by Story id."""
    counts: dict[int, int] = {}
    for start in range(0, len(ids), _AT_ONCE):
        some = list(ids[start : start + _AT_ONCE])
        answer = telegram.ask(
            raw.functions.stories.GetStoriesViews(peer=peers.input_peer(peer), id=some)
        )
        counts.update(zip(some, (each.views_count for each in answer.views), strict=False))
    return counts


def limits(telegram: Telegram) -> StoryLimits:
    premium = login.me(telegram).premium
    config = telegram.ask(raw.functions.help.GetAppConfig(hash=0)).config
    numbers = {
        entry.key: int(entry.value.value)
        for entry in config.value
        if isinstance(entry.value, raw.types.JsonNumber)
    }
    tier = "premium" if premium else "default"
    return StoryLimits(
        **{
            field: numbers.get(f"{name}_{tier}", raised if premium else usual)
            for field, (name, usual, raised) in _LIMITS.items()
        }
    )
