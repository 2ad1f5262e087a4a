"""The monthly message quota.

Use is a ledger that a trigger on deliveries appends to: one up for a delivery that is waiting or
may have arrived, one down when it ends without arriving. So it cannot drift from the deliveries.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from django.db import transaction
from django.db.models import Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.workspaces import sql
from accounts.workspaces.errors import OverPlan
from accounts.workspaces.models import QuotaEntry, Workspace

_LOCK_CLASS = 2

_SQUASH = """
WITH gone AS (
    DELETE FROM workspaces_quotaentry
    WHERE (workspace_id, month) IN (
        SELECT workspace_id, month FROM workspaces_quotaentry WHERE NOT squashed
    )
    RETURNING workspace_id, month, messages
)
INSERT INTO workspaces_quotaentry (workspace_id, month, messages, squashed)
SELECT workspace_id, month, sum(messages), true FROM gone GROUP BY 1, 2
"""


def this_month() -> date:
    return timezone.now().date().replace(day=1)


def used(workspace_id: int) -> int:
    entries = QuotaEntry.objects.filter(workspace_id=workspace_id, month=this_month())
    return int(entries.aggregate(total=Sum("messages"))["total"] or 0)


def _limit(workspace_id: int) -> int | None:
    limits = Workspace.objects.values_list("plan__monthly_messages", flat=True)
    return limits.get(pk=workspace_id)


def remaining(workspace_id: int) -> int | None:
    """None where the plan sets no limit."""
    limit = _limit(workspace_id)
    return None if limit is None else max(0, limit - used(workspace_id))


def require_some(workspace_id: int, *, field: str) -> None:
    if remaining(workspace_id) == 0:
        raise _exhausted(_limit(workspace_id) or 0, 0, field)


@contextmanager
def reserving(workspace_id: int, *, field: str = "") -> Iterator[date]:
    """Deliveries made inside, charged to the month yielded, are undone if they pass the quota."""
    with transaction.atomic():
        yield this_month()
        limit = _limit(workspace_id)
        if limit is None:
            return
        # Held to the commit, so the next reservation counts this one.
        sql.lock(_LOCK_CLASS, workspace_id)
        if (total := used(workspace_id)) > limit:
            raise _exhausted(limit, total - limit, field)


def _exhausted(limit: int, short: int, field: str) -> OverPlan:
    detail = _("The plan's quota of %(limit)d messages for this month is used up.")
    if short > 1:
        detail = _("This would pass the plan's quota of %(limit)d messages for this month.")
    advice = _("Wait for next month, or ask for a larger plan.")
    return OverPlan(f"{detail % {'limit': limit}} {advice}", code="quota_exhausted", field=field)


def squash() -> None:
    sql.run(_SQUASH)
