"""The time zones that anything may name."""

from functools import cache
from zoneinfo import available_timezones


@cache
def names() -> frozenset[str]:
    # Files beside the zones: one differs from host to host, and the other is no place.
    return frozenset(available_timezones() - {"localtime", "Factory"})
