"""One TCP connection: its frames, its delay and its end."""

import asyncio
import logging
import math
import os
import struct
import time
from collections import deque
from io import BytesIO
from typing import cast

from accounts.mtproto.sandbox.errors import TransportError
from accounts.mtproto.sandbox.tl import core
from accounts.mtproto.sandbox.wire.handshake import Handshake
from accounts.mtproto.sandbox.wire.server_key import ServerKey
from accounts.mtproto.sandbox.wire.session import Session
from accounts.mtproto.sandbox.world.state import World

log = logging.getLogger(__name__)

FRAME_LIMIT = 2 * 1024 * 1024
_ABRIDGED = 0xEF
_LONG = 0x7F
_PLAIN = struct.Struct("<qqi")  # no key, message id, length


class Connection(asyncio.Protocol):
    def __init__(self, world: World, server_key: ServerKey) -> None:
        self._world = world
        self._loop = asyncio.get_running_loop()
        self._handshake = Handshake(world, server_key)
        self._session: Session | None = None
        self._received = b""
        self._greeted = self._ended = self._closed = False
        self._ready: list[bytes] = []
        self._delayed: deque[tuple[float, bytes]] = deque()
        self._close_at = math.inf
        self._close_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.close()

    def data_received(self, data: bytes) -> None:
        if self._loop.time() >= self._close_at:
            self.close()
        self._received += data
        try:
            while not self._closed and (frame := self._next_frame()) is not None:
                self._receive(frame)
        except TransportError as error:
            self._refuse(error.code)
        except Exception:
            log.exception("Closed a connection whose frame could not be read")
            self._refuse(-404)
        self._world.flush_soon(self)

    def _next_frame(self) -> bytes | None:
        data = self._received
        if data and not self._greeted:
            if data[0] != _ABRIDGED:
                raise TransportError
            self._greeted, self._received = True, data[1:]
            return self._next_frame()
        if len(data) < 4:
            return None
        start, words = (1, data[0]) if data[0] < _LONG else (4, int.from_bytes(data[1:4], "little"))
        end = start + words * 4
        if data[0] > _LONG or end > FRAME_LIMIT:
            raise TransportError
        if len(data) < end:
            return None
        self._received = data[end:]
        return data[start:end]

    def _receive(self, frame: bytes) -> None:
        key_id = int.from_bytes(frame[:8], "little", signed=True)
        if key_id == 0:
            body = self._handshake.answer(core.TLObject.read(BytesIO(frame[_PLAIN.size :]))).write()
            self._ready.append(_PLAIN.pack(0, int(time.time() * 2**32) & ~3 | 1, len(body)) + body)
            return
        if self._session is None:
            if key_id not in self._world.keys:
                raise TransportError
            self._session = Session(self._world, self, self._world.keys[key_id])
        self._session.receive(frame)

    def push(self, update: bytes) -> None:
        if self._session:
            self._session.push(update)
            self._world.flush_soon(self)

    def flush(self) -> None:
        frames, self._ready = self._ready, []
        if self._session:
            frames += self._session.take_frames()
        if self._closed or not frames:
            return
        data = b"".join(map(_framed, frames))
        if not self._delayed and not self._world.latency:
            self._transport.write(data)
            return
        self._delayed.append((self._loop.time() + self._world.latency, data))
        if len(self._delayed) == 1:
            self._loop.call_at(self._delayed[0][0], self._release)

    def _release(self) -> None:
        now, due = self._loop.time(), []
        while self._delayed and self._delayed[0][0] <= now:
            due.append(self._delayed.popleft()[1])
        if self._closed:
            return
        self._transport.write(b"".join(due))
        if self._delayed:
            self._loop.call_at(self._delayed[0][0], self._release)

    def close_in(self, seconds: float) -> None:
        if self._close_timer:
            self._close_timer.cancel()
        self._close_at = self._loop.time() + seconds
        self._close_timer = self._loop.call_at(self._close_at, self.close)

    def hung_up(self) -> bool:
        """Whether the client has closed, even if its last bytes are still waiting to be read."""
        descriptor = self._transport.get_extra_info("socket").fileno()
        while not (self._ended or self._closed):
            try:
                data = os.read(descriptor, 1 << 16)
            except BlockingIOError:
                return False
            except OSError:
                data = b""
            self._received += data
            self._ended = not data
            self._loop.call_soon(self.data_received, b"")
        return True

    def _refuse(self, code: int) -> None:
        self._transport.write(_framed(struct.pack("<i", code)))
        self.close()

    def close(self) -> None:
        self._closed = True
        if self._close_timer:
            self._close_timer.cancel()
        if self._session:
            self._world.unlink(self._session.link)
        self._transport.close()


def _framed(frame: bytes) -> bytes:
    words = len(frame) // 4
    return (bytes([words]) if words < _LONG else b"\x7f" + words.to_bytes(3, "little")) + frame
