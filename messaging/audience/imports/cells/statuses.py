"""What other tools write for yes, no, and where a subscriber stands."""

from django.utils.translation import gettext as _

from messaging.audience import values
from messaging.audience.imports.cells import dates
from messaging.audience.imports.headings import plain, words

SUBSCRIBED, NONE, STOPPED, BLOCKED, DELETED = "subscribed", "none", "stopped", "blocked", "deleted"
OPT_OUTS = (STOPPED, BLOCKED, DELETED)
#: Where a file says two things of one person, the later of these holds.
_STRICTNESS = (SUBSCRIBED, NONE, *OPT_OUTS)

TRUTHS = words(
    {
        True: "true yes y t on sí sim oui ja да так истина verdadero wahr vrai",
        False: "false no n f off não non nein нет ні ложь falso falsch faux",
    }
)
_MARKS = {"1": True, "1.0": True, "x": True, "✓": True, "✔": True, "0": False, "0.0": False}
#: The numbers are SendPulse's; `member`, `left` and `kicked` are the Bot API's.
_STATUSES = words(
    {
        SUBSCRIBED: "1 subscribed subscriber active enabled confirmed member optin optedin ok "
        "activo activa suscrito suscrita aktiv активен активный подписан",
        NONE: "none pending unconfirmed notsubscribed nonsubscribed",
        STOPPED: "0 2 3 stopped stop unsubscribed unsubscribe inactive disabled archived left "
        "optout optedout cleaned baja inactivo inactiva отписан отписался неактивен",
        BLOCKED: "4 blocked blocklisted blacklisted banned kicked botblocked bloqueado "
        "заблокирован заблокировал",
        DELETED: "deleted deactivated eliminado удалён",
    }
)
_TELEGRAM = frozenset(("tg", "telegram", "telegrambot", "channeltelegram", "телеграм", "тг"))
_CHOICES = {"joined": "joined", "left": "left", "unsubscribed": "left", "removed": "removed"}


def strictest(first: str, second: str) -> str:
    return max(first, second, key=_STRICTNESS.index)


def status(cell: str) -> str:
    word = "" if cell.startswith("-") else plain(cell.removesuffix(".0"))
    if word in TRUTHS:
        return SUBSCRIBED if TRUTHS[word] else STOPPED
    if word not in _STATUSES:
        problem = _(
            "is not a status, such as subscribed, stopped or blocked. If the column means "
            "something else, map it to a field."
        )
        raise values.refusal(cell, problem, "")
    return _STATUSES[word]


def truth(cell: str) -> bool:
    found = _MARKS.get(cell.lower(), TRUTHS.get(plain(cell)))
    return values.boolean(cell) if found is None else found


def happened(cell: str, meaning: str) -> bool:
    """A column such as `unsubscribed` holds yes or no, the date when, or a status."""
    word = plain(cell)
    if word in _STATUSES and not word.isdigit():
        return (_STATUSES[word] == SUBSCRIBED) == (meaning == SUBSCRIBED)
    return bool(dates.readings(cell, counted=True)) or truth(cell)


def topic_choice(cell: str) -> str | None:
    """A plain no is not a choice: other tools write it for everyone who never joined."""
    return _CHOICES.get(plain(cell)) or ("joined" if truth(cell) else None)


def is_telegram(cell: str) -> bool:
    return plain(cell) in _TELEGRAM
