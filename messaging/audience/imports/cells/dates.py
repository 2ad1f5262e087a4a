"""Dates. A time of day is dropped, and the day is kept as written."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

ORDERS = ("dmy", "mdy", "ymd")

#: How each month begins in English, Spanish, Portuguese, French, Italian, German, Russian and
#: Ukrainian, without accents.
_BEGINNINGS = (
    "jan ene gen янв січ",
    "feb fev фев лют",
    "mar mrz maer мар бер",
    "apr abr avr апр кві",
    "may mai mag маи мая тра",
    "jun juin giu июн чер",
    "jul juil lug июл лип",
    "aug ago aou авг сер",
    "sep set сен вер",
    "oct okt out ott окт жов",
    "nov ноя лис",
    "dec dez dic дек гру",
)
_MONTHS = {word: month for month, words in enumerate(_BEGINNINGS, 1) for word in words.split()}
_FILLERS = re.compile(
    r"(?<=[0-9])(st|nd|rd|th|er|o)\b|\b(de|del|of|the|г|года|р)\b"
    r"|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|^[^\W\d]+\.?,"
)
_TIME = re.compile(
    r"(,? at |,? |t)[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+)?)? ?([ap]\.? ?m\.?)?"
    r" ?(z|[a-z]{3,4})? ?([+-][0-9]{2}:?([0-9]{2})?)?(?= |$)"
)
_NUMERIC = re.compile(r"([0-9]{1,4}) ?([-/. 年년]) ?([0-9]{1,2}) ?[-/. 月월] ?([0-9]{1,4})[.日일]?")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_YEARS_AHEAD = 15


def readings(cell: str, *, counted: bool = False) -> dict[str, str]:
    """The ISO date under each of `ORDERS` that can read the cell.

    `counted` takes bare numbers too: 20270328, a spreadsheet's day number, and Unix time.
    """
    if len(cell) > 60:
        return {}
    text = _TIME.sub("", " ".join(cell.lower().lstrip("'").split()))
    if found := _NUMERIC.fullmatch(text):
        return _numeric(*found.groups())
    if re.fullmatch(r"[0-9]+([.,][0-9]+)?", text):
        day = _counted(re.split("[.,]", text)[0]) if counted else None
    else:
        day = _worded(text)
    return dict.fromkeys(ORDERS, day) if day else {}


def customary_order(cell: str) -> str | None:
    """Those who write dates with dots put the day first."""
    return "dmy" if re.match(r"[0-9]+\.", cell) else None


def _numeric(first: str, mark: str, second: str, third: str) -> dict[str, str]:
    if len(first) == 4:
        found = dict.fromkeys(ORDERS, _day(first, second, third))
    else:
        found = {"dmy": _day(third, second, first), "mdy": _day(third, first, second)}
        if mark == "-" and len(third) == 2:
            found["ymd"] = _day(first, second, third)
    return {order: day for order, day in found.items() if day}


def _worded(text: str) -> str | None:
    bare = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    bare = _FILLERS.sub(" ", bare)
    numbers, words = re.findall(r"[0-9]+", bare), re.findall(r"[^\W\d]+", bare)
    if len(numbers) != 2 or len(words) != 1:
        return None
    month = _MONTHS.get(words[0][:4]) or _MONTHS.get(words[0][:3])
    day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    return _day(year, str(month), day) if month else None


def _counted(digits: str) -> str | None:
    if len(digits) == 8:
        return _day(digits[:4], digits[4:6], digits[6:])
    if len(digits) == 5:
        return (_SPREADSHEET_EPOCH + timedelta(int(digits))).isoformat()
    if len(digits) in (10, 13):
        return datetime.fromtimestamp(int(digits[:10]), UTC).date().isoformat()
    return None


def _day(year: str, month: str, day: str) -> str | None:
    number = int(year)
    if len(year) == 2:
        number += 2000 if 2000 + number <= datetime.now(UTC).year + _YEARS_AHEAD else 1900
    with suppress(ValueError, OverflowError):
        if len(year) in (2, 4):
            return date(number, int(month), int(day)).isoformat()
    return None
