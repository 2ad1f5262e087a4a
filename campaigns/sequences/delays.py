"""A step's delay as people say it."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

MINUTE, HOUR, DAY = 60, 3600, 86_400

UNITS = {
    DAY: gettext_lazy("days"),
    HOUR: gettext_lazy("hours"),
    MINUTE: gettext_lazy("minutes"),
    1: gettext_lazy("seconds"),
}


def split(seconds: int) -> tuple[int, int]:
    """An amount, and the largest unit that makes it whole."""
    unit = next(each for each in UNITS if seconds % each == 0)
    return seconds // unit, unit


def in_words(seconds: int) -> str:
    amount, unit = split(seconds)
    words = {
        DAY: ngettext("After %(count)d day", "After %(count)d days", amount),
        HOUR: ngettext("After %(count)d hour", "After %(count)d hours", amount),
        MINUTE: ngettext("After %(count)d minute", "After %(count)d minutes", amount),
        1: ngettext("After %(count)d second", "After %(count)d seconds", amount),
    }
    return words[unit] % {"count": amount} if amount else _("At once")
