"""The RSA key by which the sandbox proves itself. It is made once and kept with the state."""

from hashlib import sha1
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from accounts.mtproto.sandbox.tl import core

_PEM = serialization.Encoding.PEM


class ServerKey:
    def __init__(self, state: Path) -> None:
        key = _load_or_make(state / "private_key.pem")
        public = key.public_key().public_bytes(_PEM, serialization.PublicFormat.PKCS1)
        _write(state / "public_key.pem", public, 0o644)
        self._numbers = key.private_numbers()
        modulus, exponent = self._numbers.public_numbers.n, self._numbers.public_numbers.e
        digest = sha1(core.Bytes(modulus.to_bytes(256)) + core.Bytes(exponent.to_bytes(3))).digest()
        self.fingerprint = int.from_bytes(digest[-8:], "little", signed=True)

    def decrypt(self, data: bytes) -> bytes:
        """Bare RSA, which `cryptography` does not offer: MTProto brings its own padding."""
        key, number = self._numbers, int.from_bytes(data)
        mod_p, mod_q = pow(number, key.dmp1, key.p), pow(number, key.dmq1, key.q)
        return (mod_q + key.q * (key.iqmp * (mod_p - mod_q) % key.p)).to_bytes(256)


def _load_or_make(path: Path) -> rsa.RSAPrivateKey:
    if path.exists():
        stored = serialization.load_pem_private_key(path.read_bytes(), password=None)
        if not isinstance(stored, rsa.RSAPrivateKey):
            raise OSError(f"{path} is not an RSA key")
        return stored
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    pem = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    _write(path, pem, 0o600)
    return key


def _write(path: Path, content: bytes, mode: int) -> None:
    """Neither a reader nor a crash meets half a file."""
    draft = path.with_suffix(".new")
    draft.touch(mode)
    draft.write_bytes(content)
    draft.replace(path)
