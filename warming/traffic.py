"""An account's recent UTC days, as the planner and the health score read them."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from django.db.models import Count
from django.db.models.functions import TruncDate
from django.utils import timezone

from accounts.models import Account


@dataclass(frozen=True)
class Day:
    day: date
    #: Messages that arrived and used up the daily limit, which leaves out replies.
    sent: int = 0
    errors: int = 0
    #: Stops and blocks that followed this day's messages, whenever they came.
    stops: int = 0
    flood_episodes: int = 0


def start_of(days_ago: int) -> datetime:
    return datetime.combine(timezone.now().date() - timedelta(days=days_ago), time(), UTC)


def since(account: Account, start: datetime) -> list[Day]:
    """Days on which anything happened, oldest first. Messages are counted by whole days."""
    uses = {use.day: use for use in account.days.filter(day__gte=start.date())}
    departed = account.departures.filter(sent_at__gte=start)
    by_day = departed.values_list(TruncDate("sent_at", tzinfo=UTC)).annotate(Count("pk"))
    stops = Counter(dict(by_day))
    began = account.episodes.filter(began_at__gte=start).values_list("began_at", flat=True)
    episodes = Counter(moment.date() for moment in began)
    return [
        Day(
            day,
            sent=min(uses[day].sent, uses[day].counted) if day in uses else 0,
            errors=uses[day].errors if day in uses else 0,
            stops=stops[day],
            flood_episodes=episodes[day],
        )
        for day in sorted({*uses, *stops, *episodes})
    ]


def total(days: list[Day]) -> Day:
    return Day(
        timezone.now().date(),
        sent=sum(day.sent for day in days),
        errors=sum(day.errors for day in days),
        stops=sum(day.stops for day in days),
        flood_episodes=sum(day.flood_episodes for day in days),
    )
