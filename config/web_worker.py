"""Gunicorn's threaded worker, made to outlast clients that stall.

Each request has a thread of its own, so one that waits on its client delays no other.
"""

import atexit
import logging
import os
import resource
import shutil
import socket
import struct
import tempfile
from contextlib import suppress
from functools import cache
from typing import Any

from django.conf import settings
from gunicorn import util
from gunicorn.workers.gthread import ThreadWorker

_FILES_A_CONNECTION = 4


class Worker(ThreadWorker):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        _share_metrics()
        super().__init__(*args, **kwargs)

    def init_process(self) -> None:
        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _FILES_A_CONNECTION * self.cfg.worker_connections
        if most != resource.RLIM_INFINITY:
            wanted = min(wanted, most)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, wanted), most))
        self.log.error_log.addFilter(_is_no_time_out)
        super().init_process()

    def handle(self, conn: Any) -> Any:
        # Gunicorn resets Python's own time-out on the socket, and leaves the kernel's alone.
        patience = struct.pack("ll", settings.CLIENT_SECONDS, 0)
        conn.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, patience)
        conn.sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, patience)
        kept = super().handle(conn)
        if not kept:
            # Gunicorn would wait for the client to hang up in the thread that accepts all others.
            with suppress(OSError):
                util.close_graceful(conn.sock.dup())
                conn.sock.shutdown(socket.SHUT_RDWR)
        return kept


@cache
def _share_metrics() -> None:
    """Runs in gunicorn's own process, so all that it forks keep their figures in one folder."""
    folder = os.environ["PROMETHEUS_MULTIPROC_DIR"] = tempfile.mkdtemp(prefix="pregon-metrics-")
    owner = os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)


def _is_no_time_out(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], BlockingIOError))
