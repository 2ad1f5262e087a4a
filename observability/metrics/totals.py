"""Counters that each process keeps in memory and adds to PostgreSQL every few seconds."""

import atexit
import threading
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

from django.db import Error, connection

from accounts.workspaces import sql
from observability.models import Total

FLUSH_SECONDS = 5

#: Metric, label and part, as in `Total`.
Key = tuple[str, str, str]

# In one order everywhere, so that two processes cannot deadlock.
_ADD = """
INSERT INTO observability_total AS total (metric, label, part, value)
SELECT * FROM unnest(%(metric)s::text[], %(label)s::text[], %(part)s::text[], %(value)s::float8[])
ORDER BY 1, 2, 3
ON CONFLICT (metric, label, part) DO UPDATE SET value = total.value + excluded.value
"""

_lock = threading.Lock()
_unsaved: defaultdict[Key, float] = defaultdict(float)


def add(amounts: Mapping[Key, float]) -> None:
    with _lock:
        for key, amount in amounts.items():
            _unsaved[key] += amount


def store(amounts: Mapping[Key, float]) -> None:
    """Add at once, in the caller's transaction."""
    metric, label, part = map(list, zip(*amounts, strict=True))
    sql.run(_ADD, {"metric": metric, "label": label, "part": part, "value": [*amounts.values()]})


def stored() -> defaultdict[Key, float]:
    rows = Total.objects.values_list("metric", "label", "part", "value")
    return defaultdict(float, {row[:3]: row[3] for row in rows})


def flush() -> None:
    """What an outage keeps out of the database waits for the next flush."""
    with _lock:
        batch = dict(_unsaved)
        _unsaved.clear()
    if not batch:
        return
    try:
        store(batch)
    except Error:
        add(batch)


@cache
def keep_flushing() -> None:
    """From now until this process exits."""
    exiting = threading.Event()

    def work() -> None:
        last = False
        while not last:
            last = exiting.wait(FLUSH_SECONDS)
            flush()
            with suppress(Error):
                connection.close()

    thread = threading.Thread(target=work, name="totals", daemon=True)
    thread.start()
    # Called in reverse order. The limit is for a database that is away.
    atexit.register(thread.join, 2)
    atexit.register(exiting.set)
