"""The time zones that a person may choose."""

from functools import cache
from zoneinfo import available_timezones


@cache
def choices() -> list[tuple[str, str]]:
    names = available_timezones() - {"localtime", "Factory"}
    return [(name, name.replace("_", " ")) for name in sorted(names)]
