"""Loopback ports that stay ours between choosing them and a server listening on them."""

import socket
import sys
from contextlib import ExitStack

from config.stack.errors import StackError

LOOPBACK = "127.0.0.1"
_TRIES_AT_ANY_PORT = 20


class Ports(ExitStack):
    """Holds every port that it hands out until it is closed."""

    def claim(self, *preferred: int) -> int:
        """The first of the preferred ports that is free, else any."""
        for port in (*preferred, *[0] * _TRIES_AT_ANY_PORT):
            try:
                return self._hold(port)
            except OSError:
                continue
        raise StackError(f"No port is free on {LOOPBACK}.")

    def _hold(self, port: int) -> int:
        with ExitStack() as attempt:
            tcp = attempt.enter_context(socket.socket())
            tcp.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            tcp.bind((LOOPBACK, port))
            port = int(tcp.getsockname()[1])
            # Two stacks that start together would both find the TCP port free. Only one of
            # them can have the UDP port of the same number.
            attempt.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind((LOOPBACK, port))
            # Linux lets a server listen beside our socket, yet gives the port to nobody by chance.
            if sys.platform != "linux":
                tcp.close()
            self.enter_context(attempt.pop_all())
        return port
