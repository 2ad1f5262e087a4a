"""Starts both listeners and runs until told to stop."""

import asyncio
import fcntl
import gc
import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from accounts.mtproto.sandbox import tl
from accounts.mtproto.sandbox.control.http import ControlServer
from accounts.mtproto.sandbox.wire.connection import Connection
from accounts.mtproto.sandbox.wire.server_key import ServerKey
from accounts.mtproto.sandbox.world.state import World
from accounts.mtproto.sandbox.world.store import Store

HOST = "127.0.0.1"


async def serve(state: Path, port: int, control_port: int) -> None:
    loop = asyncio.get_running_loop()
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stopping.set)
    tl.read_vectors_as_objects()
    gc.freeze()  # the schema's thousands of classes would be walked by every full collection
    with _locked(state), closing(Store(state / "state.sqlite3")) as store:
        world, key = World(store), ServerKey(state)
        server = await loop.create_server(lambda: Connection(world, key), HOST, port, backlog=1024)
        world.port = server.sockets[0].getsockname()[1]
        with closing(server), ControlServer((HOST, control_port), world, loop) as control:
            threading.Thread(target=control.serve_forever, args=(0.1,), daemon=True).start()
            url = f"http://{HOST}:{control.server_address[1]}"
            print(f"Sandbox ready: MTProto on port {world.port}, control at {url}", flush=True)
            await stopping.wait()
            await asyncio.to_thread(control.shutdown)
            world.flush()
            world.disconnect()


@contextmanager
def _locked(state: Path) -> Iterator[None]:
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (state / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OSError(f"another sandbox is using {state}") from None
        yield
