"""Numbers, with either decimal mark and any grouping."""

import re
import unicodedata
from contextlib import suppress

from accounts.workspaces.errors import Refusal
from messaging.audience import values

MARKS = ("point", "comma")


def _spelling(decimal: str, groups: str) -> re.Pattern[str]:
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:[{groups}][0-9]{{2,3}})*[{groups}][0-9]{{3}}"
    return re.compile(rf"([+-]?)({whole})(?:[{decimal}]([0-9]*))?([eE][+-]?[0-9]+)?")


_SPELLINGS = {"point": _spelling(".", ", '’"), "comma": _spelling(",", ". '’")}
_CODE = re.compile(r"\+|0[0-9]|[0-9]{16}|[0-9]+[eE][0-9]")
_CURRENCY = " $€£₽₴₹¥"


def readings(cell: str, *, surely: bool = False) -> dict[str, int | float]:
    """The value under each of `MARKS` that can read the cell.

    Unless the column is `surely` one of numbers, what a number would spoil (007, +34…, $5) is none.
    """
    if len(cell) > 50 or (not surely and _CODE.match(cell)):
        return {}
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").lstrip("'")
    # Accountants write a minus as brackets, or after the number.
    text = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text)
    if surely:
        text = re.sub(f"^(-?)[{_CURRENCY}]+", r"\1", text).rstrip(_CURRENCY)
    found = {}
    for mark, spelling in _SPELLINGS.items():
        if match := spelling.fullmatch(text):
            sign, whole, fraction, exponent = match.groups("")
            digits = re.sub("[^0-9]", "", whole) + (f".{fraction}" if fraction else "")
            with suppress(Refusal):
                found[mark] = values.number(sign + digits + exponent)
    return found
