"""A period's figures: over time, by source of subscribers, and by campaign."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.workspaces import sql
from accounts.workspaces.errors import Refusal
from accounts.workspaces.models import Workspace
from accounts.workspaces.quota import heavy_reads
from campaigns.flows.models import Flow
from campaigns.lifecycle import schedules
from campaigns.models import Campaign
from campaigns.revenue import money
from campaigns.sequences.models import Sequence as Series

USUAL_DAYS = 30
_YEARS = range(2000, 2200)
_MOST_DAYS, _MOST_WEEKS = 92, 104

_BUCKET = "date_trunc(%(step)s, {} AT TIME ZONE %(zone)s)::date"

_IN_PERIOD = "workspace_id = %(workspace)s AND at >= %(since)s AND at < %(until)s"
_EARLIER = """
FROM audience_consentrecord
WHERE subscription_id = step.subscription_id AND (at, id) < (step.at, step.id)
"""

# Every sign-up is a gain, less those of people who were subscribed already. A loss belongs to the
# source that the person had come from. `EXISTS` spares most records the look for the one before.
_SUBSCRIBERS = f"""
SELECT day, gained, source, sum(count)::bigint FROM (
    SELECT {_BUCKET.format("at")} AS day, true AS gained, source, count(*)
    FROM audience_consentrecord WHERE {_IN_PERIOD} AND status = 'subscribed'
    GROUP BY 1, 3
    UNION ALL
    SELECT {_BUCKET.format("at")}, step.status = 'subscribed',
           CASE WHEN step.status = 'subscribed' THEN step.source ELSE earlier.source END,
           CASE WHEN step.status = 'subscribed' THEN -1 ELSE 1 END
    FROM audience_consentrecord step,
         LATERAL (SELECT status, source {_EARLIER} ORDER BY at DESC, id DESC LIMIT 1) earlier
    WHERE {_IN_PERIOD} AND EXISTS (SELECT {_EARLIER}) AND earlier.status = 'subscribed'
) changes
GROUP BY 1, 2, 3 HAVING sum(count) > 0
"""

#: In the order of `_SENDER_IDS`.
SENDERS: dict[str, Any] = {"campaign": Campaign, "sequence": Series, "flow": Flow}

# Over the aliases `mailing` and `passage`: the ids of a message's campaign, sequence and flow.
_SENDER_IDS = """
mailing.campaign_id, (SELECT sequence_id FROM sequences_step WHERE id = passage.step_id),
(mailing.options ->> 'flow')::bigint
"""

# Every zone's days begin on a quarter of an hour, which is far cheaper to find for each row.
_SENT = f"""
SELECT {_BUCKET.format("quarter")}, {_SENDER_IDS}, sum(count)::bigint FROM (
    SELECT date_bin('15 minutes', at, '2000-01-01 00:00Z') AS quarter, mailing_id,
           min(delivery_id) AS delivery_id, count(*)
    FROM messaging_logentry WHERE {_IN_PERIOD} AND outcome = 'sent'
    GROUP BY 1, 2
) sent
JOIN messaging_mailing mailing ON mailing.id = sent.mailing_id AND mailing.action = 'send'
LEFT JOIN sequences_passage passage ON passage.delivery_id = sent.delivery_id
GROUP BY 1, 2, 3, 4
"""

_CLICKS = f"""
SELECT {_BUCKET.format("first_at")}, {_SENDER_IDS}, count(*) FROM links_click click
JOIN messaging_delivery delivery ON delivery.id = click.delivery_id
JOIN messaging_mailing mailing ON mailing.id = delivery.mailing_id
LEFT JOIN sequences_passage passage ON passage.delivery_id = delivery.id
WHERE click.workspace_id = %(workspace)s AND first_at >= %(since)s AND first_at < %(until)s
GROUP BY 1, 2, 3, 4
"""

_CONVERSIONS = f"""
SELECT {_BUCKET.format("at")}, kind, source_id, currency,
       count(*) FILTER (WHERE NOT refund), sum(value)
FROM revenue_conversion WHERE {_IN_PERIOD}
GROUP BY 1, 2, 3, 4
"""


@dataclass
class Totals:
    gained: int = 0
    lost: int = 0
    sent: int = 0
    clicks: int = 0
    conversions: int = 0
    amounts: dict[str, Decimal] = field(default_factory=lambda: defaultdict(Decimal))

    @property
    def revenue(self) -> dict[str, str]:
        return money.by_currency(self.amounts)

    def earned(self, currency: str) -> Decimal:
        return Decimal(money.exact(self.amounts.get(currency, Decimal()), currency))


@dataclass
class Bucket(Totals):
    start: date = date.min


@dataclass
class Source(Totals):
    name: str = ""


@dataclass
class Sender(Totals):
    #: `campaign`, `sequence`, `flow`, or `other` for all other messages together.
    kind: str = "other"
    id: int | None = None
    name: str = ""


@dataclass(frozen=True)
class Figures:
    start: date
    end: date
    #: `day`, `week` or `month`.
    step: str
    totals: Totals
    series: Sequence[Bucket]
    sources: Sequence[Source]
    campaigns: Sequence[Sender]


def today(workspace: Workspace) -> date:
    return timezone.localdate(timezone=schedules.zone(workspace.timezone))


def of(workspace: Workspace, start: date | None = None, end: date | None = None) -> Figures:
    """Both days count, in the workspace's time zone."""
    zone = schedules.zone(workspace.timezone)
    for name, day in {"start": start, "end": end}.items():
        if day and day.year not in _YEARS:
            raise Refusal(_("Give a year from 2000 to 2199."), field=name)
    end = end or today(workspace)
    start = start or end - timedelta(days=USUAL_DAYS - 1)
    if start > end:
        raise Refusal(_("The period would end before it starts."), field="end")
    days = (end - start).days + 1
    step = "day" if days <= _MOST_DAYS else "week" if days <= 7 * _MOST_WEEKS else "month"
    params = {
        "workspace": workspace.pk,
        "step": step,
        "zone": str(zone),
        "since": datetime.combine(start, time(), zone),
        "until": datetime.combine(end + timedelta(days=1), time(), zone),
    }
    series = {day: Bucket(start=max(day, start)) for day in _starts(start, end, step)}
    totals = Totals()
    sources: dict[str, Source] = {}
    with heavy_reads.turn(workspace.pk):
        growth, senders = sql.rows(_SUBSCRIBERS, params), _senders(params, totals, series)
    for day, gained, name, count in growth:
        for each in (totals, series[day], sources.setdefault(name, Source(name=name))):
            each.gained += count if gained else 0
            each.lost += 0 if gained else count
    by_size = sorted(sources.values(), key=lambda each: (-each.gained, each.name))
    return Figures(start, end, step, totals, [*series.values()], by_size, senders)


def _starts(start: date, end: date, step: str) -> Iterator[date]:
    behind = {"day": 0, "week": start.weekday(), "month": start.day - 1}
    day = start - timedelta(behind[step])
    while day <= end:
        yield day
        day += timedelta(days={"day": 1, "week": 7, "month": 31}[step])
        day = day.replace(day=1) if step == "month" else day


def _senders(params: dict[str, Any], totals: Totals, series: dict[date, Bucket]) -> list[Sender]:
    """Also adds their figures to `totals` and `series`."""
    found: dict[tuple[str, int | None], Sender] = {}

    def counting(day: date, kind: str, pk: int | None) -> tuple[Totals, ...]:
        return totals, series[day], found.setdefault((kind, pk), Sender(kind=kind, id=pk))

    for measure, statement in {"sent": _SENT, "clicks": _CLICKS}.items():
        for day, *ids, count in sql.rows(statement, params):
            kinds = (each for each in zip(SENDERS, ids, strict=True) if each[1])
            for each in counting(day, *next(kinds, ("other", None))):
                setattr(each, measure, getattr(each, measure) + count)
    for day, kind, pk, currency, count, amount in sql.rows(_CONVERSIONS, params):
        for each in counting(day, kind, pk):
            each.conversions += count
            if currency:
                each.amounts[currency] += amount

    names: dict[tuple[str, int | None], str] = {("other", None): _("All other messages")}
    for kind, model in SENDERS.items():
        named = model.objects.filter(pk__in=[pk for of_kind, pk in found if of_kind == kind])
        names |= {(kind, pk): name for pk, name in named.values_list("pk", "name")}
    for key, sender in found.items():
        sender.name = names.get(key) or _("Deleted (#%(id)s)") % {"id": sender.id}
    return sorted(found.values(), key=lambda each: (-each.conversions, -each.sent, each.name))
