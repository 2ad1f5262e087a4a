"""Reads what people paste. No error here repeats it: it is a secret."""

import re
import unicodedata
from dataclasses import dataclass, field

from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from accounts.models import Login
from accounts.workspaces.errors import Refusal

MAX_LENGTH = 256

_TOKEN = re.compile(r"(?:bot)?(([1-9][0-9]{0,15}):[A-Za-z0-9_-]{20,100})")
_PHONE = re.compile(r"(?:\+|00)?([1-9][0-9]{6,14})")
_SEPARATORS = re.compile(r"[\s().\-\u2010-\u2015]")


@dataclass(frozen=True)
class Credential:
    """What a login starts from."""

    method: Login.Method
    secret: str = field(default="", repr=False)
    bot_id: int | None = None

    @property
    def subject(self) -> str:
        """Names the bot or the phone number without giving it away."""
        if not self.secret:
            return ""
        named = f"{self.method}:{self.bot_id or self.secret}"
        return salted_hmac("pregon.login", named, algorithm="sha256").hexdigest()


QR = Credential(Login.Method.QR)


def _visible(text: str) -> str:
    # Copying from a chat or an address book brings direction marks and wide digits along.
    plain = unicodedata.normalize("NFKC", text)
    return "".join(each for each in plain if unicodedata.category(each) != "Cf").strip()


def token(text: str) -> Credential:
    found = _TOKEN.fullmatch(_visible(text))
    if not found:
        detail = _("This is not a bot token. @BotFather gives one as digits, a colon and letters.")
        raise Refusal(detail, code="invalid_token", field="bot_token")
    return Credential(Login.Method.TOKEN, found[1], int(found[2]))


def phone(text: str) -> Credential:
    found = _PHONE.fullmatch(_SEPARATORS.sub("", _visible(text)))
    if not found:
        detail = _("Give the number with its country code, such as +34 600 123 456.")
        raise Refusal(detail, code="invalid_phone", field="phone")
    return Credential(Login.Method.PHONE, f"+{found[1]}")


def code(text: str) -> str:
    """Most codes are digits, but Telegram can also send a word or a phrase."""
    typed = _visible(text)
    digits = _SEPARATORS.sub("", typed)
    if not digits or not typed.isprintable():
        raise Refusal(_("Give the code that Telegram sent."), code="invalid_code", field="code")
    return digits if digits.isdecimal() else typed
