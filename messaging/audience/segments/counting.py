"""Who is in a segment now."""

import re

from django.conf import settings
from django.db import OperationalError, transaction
from django.db.models import BooleanField, QuerySet
from django.db.models.expressions import RawSQL
from django.utils.translation import gettext as _
from psycopg.errors import QueryCanceled

from accounts.workspaces import sql
from accounts.workspaces.errors import Conflict
from accounts.workspaces.quota import heavy_reads, neighbours
from messaging.audience.models import Contact, Segment
from messaging.audience.segments.tree import condition

_PARAMETER = re.compile(r"%\((\w+)\)s")
_ALIAS = re.compile(r"\bdestination\.")
# The memory lets a topic's million members be hashed once instead of looked up one by one.
_LIMITS = """
SELECT set_config('statement_timeout', %(ms)s, true), set_config('work_mem', '64MB', true)
"""
_COUNT = """
SELECT count(*) FROM audience_destination destination
WHERE destination.workspace_id = %(workspace)s AND {matches}
"""


class TooSlow(Conflict):
    """The count was given up. The segment itself still works."""


def count(segment: Segment) -> int:
    """The segment need not be saved. Raises `TooSlow` after `SEGMENT_COUNT_SECONDS`."""
    matches, params = condition(segment, everybody=True)
    params["workspace"] = segment.workspace_id
    try:
        with (
            heavy_reads.turn(segment.workspace_id, settings.SEGMENT_COUNT_SECONDS),
            transaction.atomic(),
        ):
            sql.rows(_LIMITS, {"ms": str(round(settings.SEGMENT_COUNT_SECONDS * 1000))})
            if neighbours.are_active(segment.workspace_id):
                sql.run("SET LOCAL max_parallel_workers_per_gather = 0")
            [(found,)] = sql.rows(_COUNT.format(matches=matches), params)
            # Ends the limits here, though the caller's transaction goes on.
            transaction.set_rollback(True)
    except heavy_reads.Busy:
        detail = _("This workspace has other counts or exports running. Try again in a moment.")
        raise TooSlow(detail, code="count_busy") from None
    except OperationalError as error:
        if not isinstance(error.__cause__, QueryCanceled):
            raise
        detail = _("Counting took too long. Campaigns can still use this segment.")
        raise TooSlow(detail, code="count_timed_out") from None
    return int(found)


def members(segment: Segment, contacts: QuerySet[Contact] | None = None) -> QuerySet[Contact]:
    """Narrows `contacts`, or all of them. The result cannot serve as a subquery."""
    matches, params = condition(segment)
    in_order = [params[name] for name in _PARAMETER.findall(matches)]
    raw = _ALIAS.sub(f"{Contact._meta.db_table}.", _PARAMETER.sub("%s", matches))
    everyone = Contact.objects.all() if contacts is None else contacts
    return everyone.filter(RawSQL(raw, in_order, BooleanField()))
