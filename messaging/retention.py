"""Prunes old log rows, events and inbox messages. Deliveries, totals and consent history stay."""

from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from accounts.workspaces import sql
from accounts.workspaces.models import Workspace
from messaging.inbox import retention as inbox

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
    if settings.KEEP_INBOX_DAYS:
        before = _ago(settings.KEEP_INBOX_DAYS)
        workspace_ids = Workspace.objects.values_list("pk", flat=True)
        more.append(any(inbox.prune(workspace_id, before) for workspace_id in workspace_ids))
    return any(more)


def _ago(days: float) -> datetime:
    return timezone.now() - timedelta(days=days)


def _prune(table: str, days: float) -> bool:
    if not days:
        return False
    return sql.run(_PRUNE.format(table=table), {"batch": BATCH, "before": _ago(days)}) > BATCH // 2
