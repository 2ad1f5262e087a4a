"""How many deliveries are in each state, without counting them."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Sum

from accounts.workspaces import sql
from messaging.models import Delivery, Mailing, Tally

OPEN = [Delivery.Status.QUEUED, Delivery.Status.SENDING]

_SQUASH = """
WITH gone AS (
    DELETE FROM messaging_tally
    WHERE mailing_id IN (SELECT mailing_id FROM messaging_tally WHERE NOT squashed)
    RETURNING *
)
INSERT INTO messaging_tally (workspace_id, mailing_id, content_id, status, reason, count, squashed)
SELECT workspace_id, mailing_id, content_id, status, reason, sum(count), true
FROM gone GROUP BY 1, 2, 3, 4, 5 HAVING sum(count) <> 0
"""


def by_status(mailing_ids: Iterable[int]) -> dict[str, int]:
    """`total`, and every state, over all these mailings."""
    found: dict[str, int] = defaultdict(int)
    for (status, _reason), count in by_reason(mailing_ids).items():
        found[status] += count
    return {"total": sum(found.values())} | {each: found[each] for each in Delivery.Status.values}


def by_reason(mailing_ids: Iterable[int]) -> dict[tuple[str, str], int]:
    """Keyed by state and reason. Open and sent deliveries have no reason here."""
    tallies = Tally.objects.filter(mailing_id__in=mailing_ids).values_list("status", "reason")
    sums = tallies.annotate(total=Sum("count")).order_by("status", "reason")
    return {(status, reason): int(total) for status, reason, total in sums if total}


def has_open(mailing: Mailing) -> bool:
    if mailing.single:
        return mailing.deliveries.filter(status__in=OPEN).exists()
    return bool(mailing.tallies.filter(status__in=OPEN).aggregate(total=Sum("count"))["total"])


def squash() -> None:
    sql.run(_SQUASH)
