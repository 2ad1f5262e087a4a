"""Ending the processes of a run whose supervisor was killed, or is still stopping them."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import psutil

from config.stack.home import State

_GRACE_SECONDS = 45


def record(state: State, supervisor_pid: int) -> None:
    """The supervisor leads a session, and its children stay in it after its death."""
    (state.run / "session").write_text(str(supervisor_pid))


def end(state: State) -> None:
    record_file = state.run / "session"
    if not record_file.exists():
        return
    session = int(record_file.read_text() or -1)
    members = [each for each in psutil.process_iter() if _is_ours(each, session, state.path)]
    # PostgreSQL's backends each start a session of their own.
    everyone = {*members, *(child for member in members for child in _children(member))}
    leaders = [member for member in members if member.pid == session]
    _send(signal.SIGCONT, members)
    # A living supervisor knows the order to stop in. SIGINT is a clean stop for each of the rest.
    _send(signal.SIGINT, leaders or members)
    _wait_until_gone(everyone)
    _send(signal.SIGKILL, list(everyone))
    _wait_until_gone(everyone)
    record_file.unlink()


def _is_ours(process: psutil.Process, session: int, folder: Path) -> bool:
    """After a reboot the session's number may be a stranger's, so the folder must match too."""
    try:
        if os.getsid(process.pid) != session:
            return False
        if any(word.startswith(f"{folder}{os.sep}") for word in process.cmdline()):
            return True
        return Path(process.cwd()).is_relative_to(folder)
    except (OSError, psutil.Error):
        return False


def _children(process: psutil.Process) -> list[psutil.Process]:
    try:
        return process.children(recursive=True)
    except psutil.Error:
        return []


def _send(number: signal.Signals, processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def is_alive(process: psutil.Process) -> bool:
    """An orphan stays a zombie where no init process collects it, as in many containers."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _wait_until_gone(processes: set[psutil.Process]) -> None:
    deadline = time.monotonic() + _GRACE_SECONDS
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.1)
