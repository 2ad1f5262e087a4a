"""A new campaign with another's message, audience and options, and none of its times or history."""

from typing import Any

from campaigns import audiences
from campaigns.models import Campaign

_COPIED = (
    "workspace_id",
    "name",
    "message",
    "audience",
    "lane",
    "stars_cap",
    "track_links",
    "utm",
    "story",
    "variants",
    "test_percent",
    "test_minutes",
)


def copy(original: Campaign, **fields: Any) -> Campaign:
    made = Campaign(**{name: getattr(original, name) for name in _COPIED} | fields)
    if not audiences.of(original).by_ids:
        made.save()
        return made
    telegram_ids = audiences.named_ids(original)
    made.audience = original.audience | {"telegram_id_count": len(telegram_ids)}
    made.save()
    audiences.keep_ids(made, telegram_ids)
    return made
