"""The keys that encrypt secrets. They come from the environment or a file, never the database."""

import base64
import re
import secrets
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from django.conf import settings
from django.utils import timezone

MAX_AGE_DAYS = 90

_FORM = "ID:YYYY-MM-DD:BASE64, where BASE64 holds 32 bytes"


class VaultError(Exception):
    """A secret cannot be read or stored. Nothing is lost: mend the keys and work goes on."""


@dataclass(frozen=True)
class Key:
    id: str
    made: date
    material: bytes = field(repr=False)


def keys() -> list[Key]:
    """The first is current. The file is read each time, so running workers see a new key."""
    lines = [line for line in re.split(r"[\s,]+", _source()) if line]
    if not lines:
        raise VaultError(f"No key is set. Give PREGON_KEYS or PREGON_KEYS_FILE one, as {_FORM}.")
    found = [_parse(line, position) for position, line in enumerate(lines, 1)]
    if len({key.id for key in found}) < len(set(found)):
        raise VaultError("Two different keys have the same id. Give each key its own.")
    return found


def age_days() -> int | None:
    """Of the current key. None where no key can be read."""
    try:
        return (timezone.now().date() - keys()[0].made).days
    except VaultError:
        return None


def overdue() -> bool:
    return (age_days() or 0) > MAX_AGE_DAYS


def new_line() -> str:
    """A new key, as PREGON_KEYS and the file write it."""
    material = base64.b64encode(secrets.token_bytes(32)).decode()
    return f"{secrets.token_hex(4)}:{timezone.now().date()}:{material}"


def file() -> Path | None:
    """None where the keys come from the environment."""
    if settings.VAULT_KEYS or not settings.VAULT_KEYS_FILE:
        return None
    return Path(settings.VAULT_KEYS_FILE)


def find(key_id: str) -> Key:
    for key in keys():
        if key.id == key_id:
            return key
    raise VaultError(f"Key {key_id!r} is missing. Put it back in PREGON_KEYS or PREGON_KEYS_FILE.")


def _source() -> str:
    if (path := file()) is None:
        return settings.VAULT_KEYS
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise VaultError(f"PREGON_KEYS_FILE cannot be read: {type(error).__name__}.") from None


def _parse(line: str, position: int) -> Key:
    try:
        key_id, made, encoded = line.split(":")
        key = Key(key_id, date.fromisoformat(made), base64.b64decode(encoded, validate=True))
    except ValueError:
        key = None
    if key is None or len(key.material) != 32 or not 0 < len(key.id) <= 40:
        raise VaultError(f"Key number {position} must have the form {_FORM}.")
    return key
