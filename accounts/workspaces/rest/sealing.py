"""Encrypts what the API must read back later, under a key derived from the site's secret key."""

import os
from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings
from django.utils.crypto import salted_hmac

_NONCE_BYTES = 12


class Unreadable(Exception):
    """Sealed for another purpose, or under a secret key that the site no longer has."""


def _cipher(secret: str | bytes) -> AESGCM:
    return AESGCM(salted_hmac("pregon.sealing", "", secret, algorithm="sha256").digest())


def seal(clear: bytes, purpose: str) -> bytes:
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + _cipher(settings.SECRET_KEY).encrypt(nonce, clear, purpose.encode())


def unseal(sealed: bytes | memoryview, purpose: str) -> bytes:
    nonce, rest = bytes(sealed[:_NONCE_BYTES]), bytes(sealed[_NONCE_BYTES:])
    for secret in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS):
        with suppress(InvalidTag):
            return _cipher(secret).decrypt(nonce, rest, purpose.encode())
    raise Unreadable(purpose)
