"""The encrypted envelope and its salts: https://core.telegram.org/mtproto/description"""

import os
from functools import lru_cache
from hashlib import sha256

from tgcrypto import ige256_decrypt, ige256_encrypt

from accounts.mtproto.sandbox.errors import TransportError
from accounts.mtproto.sandbox.world.records import Key

SALT_SECONDS = 1800
_FROM_CLIENT, _FROM_SERVER = 0, 8
_SHORTEST_FRAME = 72


def unseal(key: Key, frame: bytes) -> bytes:
    if len(frame) < _SHORTEST_FRAME or len(frame) % 16 != 8:
        raise TransportError
    message_key = frame[8:24]
    plain: bytes = ige256_decrypt(frame[24:], *_derive(key.secret, message_key, _FROM_CLIENT))
    if sha256(key.secret[88:120] + plain).digest()[8:24] != message_key:
        raise TransportError
    return plain


def seal(key: Key, plain: bytes) -> bytes:
    plain += os.urandom(12 + -(len(plain) + 12) % 16)
    message_key = sha256(key.secret[96:128] + plain).digest()[8:24]
    sealed: bytes = ige256_encrypt(plain, *_derive(key.secret, message_key, _FROM_SERVER))
    return key.id.to_bytes(8, "little", signed=True) + message_key + sealed


def _derive(secret: bytes, message_key: bytes, x: int) -> tuple[bytes, bytes]:
    a = sha256(message_key + secret[x : x + 36]).digest()
    b = sha256(secret[x + 40 : x + 76] + message_key).digest()
    return a[:8] + b[8:24] + a[24:], b[:8] + a[8:24] + b[24:]


def salt_at(key: Key, moment: float) -> int:
    return _salt(key.secret, int(moment // SALT_SECONDS))


def accepts_salt(key: Key, salt: int, now: float) -> bool:
    """A salt is good for its own half hour and the next."""
    return (
        salt == salt_at(key, now)
        or salt == salt_at(key, now - SALT_SECONDS)
        or (salt == key.first_salt and now < key.created_at + SALT_SECONDS)
    )


@lru_cache(maxsize=4096)
def _salt(secret: bytes, period: int) -> int:
    return int.from_bytes(sha256(secret + b"%d" % period).digest()[:8], "little", signed=True)
