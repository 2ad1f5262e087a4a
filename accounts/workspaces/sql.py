"""Runs hand-written statements. They bypass scopes, so each names its workspace or its rows."""

from collections.abc import Mapping
from typing import Any

from django.db import connection

#: Put before a statement on a queue. Queues grow from nothing to millions of rows faster than
#: their statistics follow, and a plan made for an empty table would then read all of it.
BY_INDEX = """
SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off;
SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL enable_material = off;
"""


def rows(statement: str, params: Mapping[str, Any] | None = None) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        while cursor.nextset():
            pass
        return list(cursor.fetchall())


def run(statement: str, params: Mapping[str, Any] | None = None) -> int:
    """Returns the number of rows affected."""
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        while cursor.nextset():
            pass
        return int(cursor.rowcount)


def lock(lock_class: int, row_id: int) -> None:
    """An advisory lock, held until the transaction ends."""
    key = {"class": lock_class, "id": row_id % 2**31}
    rows("SELECT pg_advisory_xact_lock(%(class)s::int, %(id)s::int)", key)
