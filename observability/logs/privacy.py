"""What a log may say.

A message's text looks like any other text, so no pattern can find it. Words are therefore left
out unless their source is known to quote no data, and patterns are only a second guard.
"""

import logging
import re
from collections.abc import Mapping
from enum import Enum

import psycopg
import redis
from django.core.exceptions import ImproperlyConfigured
from kombu.exceptions import OperationalError as BrokerError

from accounts.keyring import VaultError
from accounts.mtproto.outcomes import TelegramError

WITHHELD = "[withheld]"
OUR_PACKAGES = ("accounts", "campaigns", "config", "messaging", "observability", "warming")

# Celery is only ever given ids. Django's lines have a status and a path, which is replaced.
_TRUSTED = (*OUR_PACKAGES, "celery", "kombu", "django_celery_beat", "django")
# Celery passes these as text that it has made from the exception.
_QUOTES_AN_ERROR = ("exc", "traceback")

_QUOTE_NO_DATA = (
    BrokerError,
    ImportError,
    ImproperlyConfigured,
    NameError,
    TelegramError,
    VaultError,
    ZeroDivisionError,
    redis.ConnectionError,
    redis.TimeoutError,
)

_SUSPECT = re.compile(
    r"""
    (?<=://)[^\s/]+(?=@)                    # a user and password in a URL
    | (?<=\S\?)\S+                          # a query string
    | [\w.+-]{1,64}@[\w-]+\.[\w.-]+         # an email address
    | \+?\b[0-9]{9,}\b(?::[\w-]+)?          # a phone number or a bot's token
    | (?=[\w+=-]{0,200}[0-9])[\w+=-]{24,}   # a key, a session or a link's token
    """,
    re.VERBOSE,
)
_LONGEST = 2000


def scrub(text: str) -> str:
    return _SUSPECT.sub(WITHHELD, text[:_LONGEST])


def error_text(error: BaseException) -> str:
    """All that can safely be said of an exception, besides its type."""
    if isinstance(error, psycopg.Error) and error.sqlstate:
        # Its message and DETAIL quote the row.
        names = (error.diag.table_name, error.diag.column_name, error.diag.constraint_name)
        return " ".join(filter(None, ("SQLSTATE", error.sqlstate, *names)))
    if isinstance(error, (*_QUOTE_NO_DATA, psycopg.OperationalError)):
        return scrub(str(error))
    if isinstance(error, AttributeError) and error.name:
        return scrub(f"{type(error.obj).__name__} has no {error.name}")
    if isinstance(error, OSError) and error.errno and error.strerror:
        return scrub(str(error.strerror))
    return WITHHELD


def message(record: logging.LogRecord, replacing: Mapping[str, str]) -> str:
    if record.name.startswith("django.security.") and not record.args:
        return "A suspicious request was refused."
    trusted = record.name.partition(".")[0] in _TRUSTED

    def safe(value: object) -> object:
        if isinstance(value, BaseException):
            return f"{type(value).__name__}: {error_text(value)}"
        if value is None or isinstance(value, int | float | Enum):
            return value
        return replacing.get(value, value) if trusted and isinstance(value, str) else WITHHELD

    given = record.args or ()
    if isinstance(given, Mapping):
        named = {name: WITHHELD if name in _QUOTES_AN_ERROR else v for name, v in given.items()}
        arguments: object = {name: safe(value) for name, value in named.items()}
    else:
        arguments = tuple(map(safe, given))
    template = record.msg if isinstance(record.msg, str) else str(safe(record.msg))
    try:
        return scrub(template % arguments if given else template)
    except (KeyError, TypeError, ValueError):
        return scrub(template)
