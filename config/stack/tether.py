"""Python children that get SIGTERM when their parent ends, even if it ends by `kill -9`.

The child reads a pipe whose other end only the parent holds.
"""

import functools
import os
import runpy
import signal
import subprocess
import sys
import threading
from typing import Any


@functools.cache
def _lifeline() -> int:
    reading_end, _open_until_exit = os.pipe()
    return reading_end


def start(module: str, *arguments: str, **options: Any) -> subprocess.Popen[str]:
    """Like `python -m module arguments`. The options are those of `Popen`."""
    command = [sys.executable, "-m", __name__, str(_lifeline()), module, *arguments]
    return subprocess.Popen(command, pass_fds=[_lifeline()], text=True, **options)


def _end_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, args=[int(sys.argv[1])], daemon=True).start()
    del sys.argv[:2]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
