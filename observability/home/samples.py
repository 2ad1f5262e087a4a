"""Notes each workspace's totals by the hour, so that a chart reads neither log nor audience."""

from datetime import UTC, datetime, timedelta

from django.db.models import Count, QuerySet
from django.utils import timezone

from accounts.models import Account
from accounts.workspaces import sql
from messaging.audience.models import Subscription
from observability.home.models import Sample

KEPT = timedelta(days=400)

_NOTE = """
INSERT INTO home_sample AS sample (workspace_id, hour, sent)
SELECT workspace.id, %(hour)s, coalesce(sum(use.sent), 0)
FROM workspaces_workspace workspace
LEFT JOIN accounts_dailyuse use ON use.workspace_id = workspace.id
GROUP BY workspace.id ORDER BY workspace.id
ON CONFLICT (workspace_id, hour) DO UPDATE SET sent = excluded.sent
WHERE sample.sent <> excluded.sent
"""

_COUNTED = """
UPDATE home_sample SET subscribers = coalesce(
    (%(counts)s::bigint[])[array_position(%(workspaces)s::bigint[], workspace_id)], 0
) WHERE hour = %(hour)s
"""


def present_hour() -> datetime:
    return timezone.now().astimezone(UTC).replace(minute=0, second=0, microsecond=0)


def subscriptions() -> QuerySet[Subscription]:
    """A person has one for each account that they subscribe to."""
    subscribed = Subscription.objects.filter(status=Subscription.Status.SUBSCRIBED)
    return subscribed.filter(account__in=Account.listed())


def note_sent() -> datetime:
    """Returns the hour that it was noted for."""
    hour = present_hour()
    sql.run(_NOTE, {"hour": hour})
    return hour


def note_subscribers() -> None:
    counts = dict(subscriptions().values_list("workspace").annotate(count=Count("*")))
    hour = note_sent()
    sql.run(_COUNTED, {"hour": hour, "workspaces": list(counts), "counts": list(counts.values())})


def forget_old() -> None:
    Sample.objects.filter(hour__lt=timezone.now() - KEPT).delete()
