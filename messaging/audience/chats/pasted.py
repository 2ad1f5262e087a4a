"""Reads chats as people paste them: ids, @usernames and t.me links."""

import re
from dataclasses import dataclass

from django.utils.translation import gettext as _

from accounts.workspaces.errors import Refusal
from messaging.audience.chats.models import LookupLine

Result = LookupLine.Result

MOST_CHATS = 200
MOST_CHARACTERS = 50_000

_CHANNELS = -1_000_000_000_000
_LOWEST_ID = -(2**52)

# Editors put in typographic minus signs, and marks that cannot be seen.
_TIDY = str.maketrans("\u2212\u2013\u2011", "---", "\ufeff\u200b\u200e\u200f\u202a\u202c\u2060")
_FLAGS = re.ASCII | re.IGNORECASE
_NAME = r"([a-z]\w{3,31})"
_SITE = r"(?:https?://)?(?:www\.)?(?:t\.me|telegram\.me|telegram\.dog)/"
_REST = r"(?:[/?#&].*)?"
_WORD = re.compile(r"(?:\d,\d+[eE]|[^\s,;\"'<>()])+")
_ID = re.compile(r"(-?\d{1,16})(?:\.0+)?", _FLAGS)
_ROUNDED = re.compile(r"-?\d(?:[.,]\d+)?e\+?\d+", _FLAGS)
_INVITATION = re.compile(rf"(?:{_SITE}(?:\+|joinchat/|addlist/)|tg://join\?).*", _FLAGS)
_POST = re.compile(rf"(?:{_SITE}c/|tg://privatepost\?channel=)([1-9]\d{{0,12}}){_REST}", _FLAGS)
_NAMED = re.compile(
    rf"(?:@|{_SITE}(?:s/)?|tg://resolve\?domain=){_NAME}{_REST}|(?:https?://)?{_NAME}\.t\.me{_REST}",
    _FLAGS,
)
_BARE_NAME = re.compile(_NAME, _FLAGS)


@dataclass(frozen=True)
class Mention:
    number: int
    text: str
    telegram_id: int | None = None
    username: str = ""
    result: str = Result.PENDING


def read(text: str) -> list[Mention]:
    """At least one for each line that is not blank."""
    if len(text) > MOST_CHARACTERS:
        detail = _("Paste at most %(most)d characters at once.") % {"most": MOST_CHARACTERS}
        raise Refusal(detail, code="too_long", field="text")
    lines = enumerate((line.strip() for line in text.translate(_TIDY).splitlines()), 1)
    found = [mention for number, line in lines if line for mention in _read_line(number, line)]
    if not found:
        raise Refusal(_("Paste at least one chat."), code="required", field="text")
    if len(found) > MOST_CHATS:
        detail = _("These are %(count)d chats. Paste at most %(most)d at once.")
        counts = {"count": len(found), "most": MOST_CHATS}
        raise Refusal(detail % counts, code="too_many", field="text")
    return found


def _read_line(number: int, line: str) -> list[Mention]:
    words = _WORD.findall(line)
    if len(words) == 1 and _BARE_NAME.fullmatch(words[0]):
        return [Mention(number, words[0], username=words[0])]
    found = [mention for word in words if (mention := _read_word(number, word))]
    # Beside a chat, other words and numbers are a spreadsheet's other columns.
    chats = [mention for mention in found if mention.result != Result.PERSON]
    return chats or found[:1] or [Mention(number, line[:200], result=Result.UNREADABLE)]


def _read_word(number: int, word: str) -> Mention | None:
    shown = word[:200]
    if (digits := _ID.fullmatch(word)) and int(digits[1]) > 0:
        return Mention(number, shown, result=Result.PERSON)
    if digits and _LOWEST_ID < int(digits[1]) < 0:
        return Mention(number, shown, telegram_id=int(digits[1]))
    if _ROUNDED.fullmatch(word):
        return Mention(number, shown, result=Result.ROUNDED)
    if _INVITATION.fullmatch(word):
        return Mention(number, shown, result=Result.INVITATION)
    if post := _POST.fullmatch(word):
        return Mention(number, shown, telegram_id=_CHANNELS - int(post[1]))
    if named := _NAMED.fullmatch(word):
        return Mention(number, shown, username=named[1] or named[2])
    return None
