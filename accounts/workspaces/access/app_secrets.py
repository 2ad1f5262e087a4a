"""An authenticator app's secret at rest: AES-256-GCM under the vault's keys, bound to its user."""

import base64
import os
from contextlib import suppress
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.utils.translation import gettext as _

from accounts.workspaces.errors import Conflict
from accounts.workspaces.hooks import Hook

#: The vault's keys, the current one first. Empty if they cannot be read.
keys_wanted: Hook[[], list[bytes]] = Hook()

# django-otp's column holds 80 characters, which leaves no room for the key's id.
MARK = "sealed:"
_NONCE_BYTES = 12


class KeyMissing(Conflict):
    def __init__(self) -> None:
        detail = _("Two-factor login needs a key that is missing. Ask the operator to put it back.")
        super().__init__(detail, code="key_missing", field="code")


class Opened(NamedTuple):
    secret: bytes
    under_current_key: bool


def is_sealed(stored: str) -> bool:
    return stored.startswith(MARK)


def seal(secret: bytes, user_id: int) -> str:
    if not (keys := _keys()):
        raise KeyMissing
    nonce = os.urandom(_NONCE_BYTES)
    sealed = nonce + AESGCM(keys[0]).encrypt(nonce, secret, _binding(user_id))
    return MARK + base64.b64encode(sealed).decode()


def unseal(stored: str, user_id: int) -> Opened:
    """It also reads the plain hex that django-otp writes."""
    if not is_sealed(stored):
        return Opened(bytes.fromhex(stored), under_current_key=False)
    sealed = base64.b64decode(stored.removeprefix(MARK))
    nonce, rest = sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:]
    for place, key in enumerate(_keys()):
        with suppress(InvalidTag):
            return Opened(AESGCM(key).decrypt(nonce, rest, _binding(user_id)), place == 0)
    raise KeyMissing


def _keys() -> list[bytes]:
    return [key for given in keys_wanted() for key in given]


def _binding(user_id: int) -> bytes:
    return f"user:{user_id}:authenticator".encode()
