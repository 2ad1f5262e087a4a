"""The settings that production cannot do without."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.checks import CheckMessage, Error

from accounts import keyring

_SHORTEST_SECRET = 50


def problems() -> list[str]:
    """Each says how to mend it. `pregon up` supplies its own settings, and so has none."""
    if settings.LOCAL:
        return list(_of_storage())
    return [*_unset(), *_of_secret_key(), *_of_keys(), *_of_address(), *_of_storage()]


def check(**_options: Any) -> list[CheckMessage]:
    return [Error(problem, id="observability.E001") for problem in problems()]


def _unset() -> Iterator[str]:
    if not settings.DATABASE_URL:
        yield "DATABASE_URL is not set. Give it as postgresql://USER:PASSWORD@HOST/NAME."
    if not settings.REDIS_URL:
        yield "REDIS_URL is not set. Give it as redis://:PASSWORD@HOST."
    for name in ("TELEGRAM_API_ID", "TELEGRAM_API_HASH"):
        if not getattr(settings, name) and not settings.SANDBOX_PORT:
            yield f"{name} is not set. Get it at https://my.telegram.org/apps."


def _of_secret_key() -> Iterator[str]:
    # Reading an empty SECRET_KEY raises.
    length = len(settings.SIGNING_SECRET)
    if length < _SHORTEST_SECRET:
        fault = f"is shorter than {_SHORTEST_SECRET} characters" if length else "is not set"
        yield f"PREGON_SECRET_KEY {fault}. `openssl rand -hex 32` makes one."


def _of_keys() -> Iterator[str]:
    try:
        keyring.keys()
    except keyring.VaultError as error:
        yield f"{error} `pregon rotate_keys --print-key` makes a key."


def _of_address() -> Iterator[str]:
    if urlsplit(settings.BASE_URL).scheme != "https":
        yield "PREGON_BASE_URL must be the site's https:// address. Logins need TLS."


def _of_storage() -> Iterator[str]:
    for name in ("S3_ACCESS_KEY", "S3_SECRET_KEY"):
        if settings.S3_BUCKET and not getattr(settings, name):
            yield f"PREGON_{name} is not set, and PREGON_S3_BUCKET needs it."
