"""Prunes old log rows, events and inbox messages. Deliveries, totals and consent history stay."""

from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from accounts.workspaces import sql

BATCH = 5000

# Ids follow time closely, so the oldest rows are found without an index on it.
_PRUNE = """
DELETE FROM {table}
WHERE id = ANY(ARRAY(SELECT id FROM {table} ORDER BY id LIMIT %(batch)s)) AND at < %(before)s
"""


def prune_some() -> bool:
    """One batch of each. True: call it again."""
    more = [
        _prune("messaging_logentry", settings.KEEP_LOG_DAYS),
        _prune("workspaces_event", settings.KEEP_EVENT_DAYS),
    ]
    return any(more)


def _ago(days: float) -> datetime:
    return timezone.now() - timedelta(days=days)


def _prune(table: str, days: float) -> bool:
    if not days:
        return False
    return sql.run(_PRUNE.format(table=table), {"batch": BATCH, "before": _ago(days)}) > BATCH // 2
