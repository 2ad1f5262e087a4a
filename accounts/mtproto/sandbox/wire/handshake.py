"""Making an auth key: https://core.telegram.org/mtproto/auth_key"""

import secrets
import time
from hashlib import sha1, sha256
from io import BytesIO

from pyrogram.crypto.prime import CURRENT_DH_PRIME
from tgcrypto import ige256_decrypt, ige256_encrypt

from accounts.mtproto.sandbox.errors import TransportError
from accounts.mtproto.sandbox.tl import TL, core, functions, types
from accounts.mtproto.sandbox.wire.server_key import ServerKey
from accounts.mtproto.sandbox.world.records import Key
from accounts.mtproto.sandbox.world.state import World

_GENERATOR = 3
# The client factors this as proof of work. Small primes keep a login quick.
# With factors of like size, a client now and then finds both at once, and so neither.
_PQ = (65_537 * 2_147_483_647).to_bytes(8)


class Handshake:
    def __init__(self, world: World, server_key: ServerKey) -> None:
        self._world = world
        self._server_key = server_key
        self._nonces: dict[str, int] = {}
        self._new_nonce = self._server_nonce = b""
        self._secret = self._dc = 0

    def answer(self, request: TL) -> TL:
        if isinstance(request, functions.ReqPqMulti):
            return self._offer(request)
        if isinstance(request, functions.ReqDHParams):
            return self._send_parameters(request)
        if isinstance(request, functions.SetClientDHParams) and self._new_nonce:
            return self._finish(request)
        raise TransportError

    def _offer(self, request: TL) -> TL:
        self._server_nonce = secrets.token_bytes(16)
        self._nonces = {"nonce": request.nonce, "server_nonce": _number(self._server_nonce)}
        fingerprints = [self._server_key.fingerprint]
        return types.ResPQ(**self._nonces, pq=_PQ, server_public_key_fingerprints=fingerprints)

    def _send_parameters(self, request: TL) -> TL:
        if request.public_key_fingerprint != self._server_key.fingerprint:
            raise TransportError
        inner = self._checked(_unpad(self._server_key.decrypt(request.encrypted_data)))
        self._new_nonce = inner.new_nonce.to_bytes(32, "little", signed=True)
        self._dc = abs(getattr(inner, "dc", 0))  # a media data centre is named by its negative
        self._secret = secrets.randbits(256) | 1 << 255
        answer = types.ServerDHInnerData(
            **self._nonces,
            g=_GENERATOR,
            dh_prime=CURRENT_DH_PRIME.to_bytes(256),
            g_a=pow(_GENERATOR, self._secret, CURRENT_DH_PRIME).to_bytes(256),
            server_time=int(time.time()),
        ).write()
        plain = sha1(answer).digest() + answer
        sealed = ige256_encrypt(plain + secrets.token_bytes(-len(plain) % 16), *self._cipher())
        return types.ServerDHParamsOk(**self._nonces, encrypted_answer=sealed)

    def _finish(self, request: TL) -> TL:
        inner = self._checked(_read_hashed(ige256_decrypt(request.encrypted_data, *self._cipher())))
        theirs = int.from_bytes(inner.g_b)
        if not 1 < theirs < CURRENT_DH_PRIME - 1:
            raise TransportError
        secret = pow(theirs, self._secret, CURRENT_DH_PRIME).to_bytes(256)
        digest = sha1(secret).digest()
        salt = _number(self._new_nonce[:8]) ^ _number(self._server_nonce[:8])
        key = Key(_number(digest[-8:]), secret, salt, time.time(), self._dc)
        self._world.keys[key.id] = key
        self._world.store.save(key)
        proof = sha1(self._new_nonce + b"\x01" + digest[:8]).digest()[-16:]
        return types.DhGenOk(**self._nonces, new_nonce_hash1=_number(proof))

    def _checked(self, inner: TL) -> TL:
        if {"nonce": inner.nonce, "server_nonce": inner.server_nonce} != self._nonces:
            raise TransportError
        return inner

    def _cipher(self) -> tuple[bytes, bytes]:
        new, server = self._new_nonce, self._server_nonce
        mixed = sha1(server + new).digest()
        key = sha1(new + server).digest() + mixed[:12]
        return key, mixed[12:] + sha1(new + new).digest() + new[:4]


def _unpad(block: bytes) -> TL:
    """Take off RSA_PAD, or else the older SHA-1 padding."""
    mask = int.from_bytes(sha256(block[32:]).digest())
    key = (int.from_bytes(block[:32]) ^ mask).to_bytes(32)
    plain = ige256_decrypt(block[32:], key, bytes(32))
    data = plain[:192][::-1]
    if sha256(key + data).digest() == plain[192:]:
        return core.TLObject.read(BytesIO(data))
    return _read_hashed(block[1:])


def _read_hashed(data: bytes) -> TL:
    inner = core.TLObject.read(BytesIO(data[20:]))
    if sha1(inner.write()).digest() != data[:20]:
        raise TransportError
    return inner


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little", signed=True)
