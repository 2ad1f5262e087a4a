"""The server's half of the two-step password check: https://core.telegram.org/api/srp"""

import secrets
from functools import lru_cache
from hashlib import pbkdf2_hmac, sha256

from pyrogram.crypto.prime import CURRENT_DH_PRIME

from accounts.mtproto.sandbox.tl import TL, types
from accounts.mtproto.sandbox.world.records import Account

_P: int = CURRENT_DH_PRIME
_G = 3


def challenge(account: Account, challenge_id: int, secret: int) -> TL:
    first, second = _salts(account.id)
    algorithm = types.PasswordKdfAlgoSHA256SHA256PBKDF2HMACSHA512iter100000SHA256ModPow(
        salt1=first, salt2=second, g=_G, p=_padded(_P)
    )
    return types.account.Password(
        has_password=True,
        current_algo=algorithm,
        srp_B=_public(account, secret),
        srp_id=challenge_id,
        new_algo=algorithm,
        new_secure_algo=types.SecurePasswordKdfAlgoUnknown(),
        secure_random=secrets.token_bytes(32),
    )


def verify(account: Account, secret: int, proof: TL) -> bool:
    theirs, ours = int.from_bytes(proof.A), _public(account, secret)
    if not 0 < theirs < _P:
        return False
    scrambler = int.from_bytes(_hash(_padded(theirs), ours))
    shared = pow(theirs * pow(_verifier(account.id, account.password), scrambler, _P), secret, _P)
    group = int.from_bytes(_hash(_padded(_P))) ^ int.from_bytes(_hash(_padded(_G)))
    salts = map(_hash, _salts(account.id))
    expected = _hash(group.to_bytes(32), *salts, _padded(theirs), ours, _hash(_padded(shared)))
    return secrets.compare_digest(expected, proof.M1)


def _public(account: Account, secret: int) -> bytes:
    multiplier = int.from_bytes(_hash(_padded(_P), _padded(_G)))
    return _padded(
        (multiplier * _verifier(account.id, account.password) + pow(_G, secret, _P)) % _P
    )


@lru_cache(maxsize=64)
def _verifier(account_id: int, password: str) -> int:
    first, second = _salts(account_id)
    salted = _hash(second, _hash(first, password.encode(), first), second)
    stretched = pbkdf2_hmac("sha512", salted, first, 100_000)
    return pow(_G, int.from_bytes(_hash(second, stretched, second)), _P)


def _salts(account_id: int) -> tuple[bytes, bytes]:
    digest = _hash(b"%d" % account_id)
    return digest[:16], digest[16:]


def _hash(*parts: bytes) -> bytes:
    return sha256(b"".join(parts)).digest()


def _padded(number: int) -> bytes:
    return number.to_bytes(256)
