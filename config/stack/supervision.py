"""Keeping processes alive with supervisor."""

import secrets
import subprocess
import xmlrpc.client
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Any

from config.stack import leftovers, tether
from config.stack.errors import StackError
from config.stack.files import write_private
from config.stack.home import State
from config.stack.ports import LOOPBACK
from config.stack.procfile import Process
from config.stack.waiting import wait_for

_STARTS_THAT_MEAN_A_CRASH_LOOP = 4
_LOG_LINES_SHOWN = 25

# Paths are relative and commands are in scripts, as this format cannot hold every file name.
_SETTINGS = """\
[supervisord]
nodaemon=true
silent=true
nocleanup=true
logfile=../logs/supervisor.log
logfile_maxbytes=10MB
logfile_backups=1
[inet_http_server]
port={address}
username=pregon
password={password}
[rpcinterface:supervisor]
supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface
"""
# Groups stop one after another, the highest priority first, and a group's members together.
_GROUP = """\
[group:{name}]
programs={labels}
priority={priority}
"""
_PROGRAM = """\
[program:{label}]
command=/bin/sh {label}.sh
autostart={autostart}
autorestart=true
startretries=1000000
stopsignal={stop_signal}
stopwaitsecs=30
killasgroup=true
redirect_stderr=true
stdout_logfile=../logs/{label}.log
stdout_logfile_maxbytes=10MB
stdout_logfile_backups=2
"""


@dataclass(frozen=True)
class Status:
    name: str
    label: str
    group: str
    #: Zero while it is not running.
    pid: int
    started_at: int


@dataclass(frozen=True)
class Control:
    """Talks to a running supervisor, from any process or thread."""

    state: State

    def statuses(self) -> list[Status]:
        return [
            Status(
                each["name"].split(".")[0], each["name"], each["group"], each["pid"], each["start"]
            )
            for each in self._call("getAllProcessInfo")
        ]

    def answers(self) -> bool:
        try:
            self._call("getState")
        except StackError:
            return False
        return True

    def start_application(self) -> None:
        """Start whichever of the Procfile's processes are not running yet."""
        self._call("startProcessGroup", "application", False)

    def start(self, status: Status) -> None:
        self._call("startProcess", f"{status.group}:{status.label}", False)

    def stop(self, status: Status) -> None:
        """Stop it cleanly and keep it stopped."""
        self._call("stopProcess", f"{status.group}:{status.label}", True)

    def _call(self, method: str, *arguments: object) -> Any:
        try:
            with xmlrpc.client.ServerProxy((self.state.run / "control").read_text()) as proxy:
                return getattr(proxy.supervisor, method)(*arguments)
        except (OSError, HTTPException, xmlrpc.client.Error) as error:
            reason = error.errmsg if isinstance(error, xmlrpc.client.ProtocolError) else error
            raise StackError(
                f"The supervisor failed ({reason}).\n{log_tail(self.state, 'supervisor')}"
            ) from None


@dataclass
class Supervisor:
    process: subprocess.Popen[str]
    control: Control
    _starts: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))

    def check_alive(self) -> None:
        if self.process.poll() is not None:
            raise StackError(f"The supervisor died.\n{log_tail(self.control.state, 'supervisor')}")

    def check_starting(self) -> None:
        """Raise if a process dies as often as it is started."""
        self.check_alive()
        for status in self.control.statuses():
            starts = self._starts[status.label]
            starts |= {status.started_at} - {0}
            if len(starts) >= _STARTS_THAT_MEAN_A_CRASH_LOOP:
                log = log_tail(self.control.state, status.label)
                raise StackError(f"{status.label} keeps stopping.\n{log}")


@contextmanager
def supervising(
    state: State,
    services: Sequence[Process],
    application: Sequence[Process],
    port: int,
    environment: dict[str, str],
) -> Iterator[Supervisor]:
    """Start the services, with the application held ready. On leaving, stop everything."""
    _write_settings(state, {"services": services, "application": application}, port)
    with (state.logs / "supervisor.log").open("a") as log:
        # In a session of its own, so that Ctrl-C reaches the processes only in the right order.
        process = tether.start(
            *("supervisor.supervisord", "--configuration", str(state.run / "supervisor.conf")),
            cwd=state.run,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        leftovers.record(state, process.pid)
        supervisor = Supervisor(process, Control(state))
        wait_for("the supervisor", supervisor.control.answers, supervisor.check_alive)
        yield supervisor
    finally:
        leftovers.end(state)
        process.kill()
        process.wait()


def log_tail(state: State, label: str) -> str:
    path = state.logs / f"{label}.log"
    lines = path.read_text(errors="replace").splitlines() if path.exists() else []
    return "\n    ".join([f"The end of {path}:", *lines[-_LOG_LINES_SHOWN:]])


def _write_settings(state: State, groups: dict[str, Sequence[Process]], port: int) -> None:
    address, password = f"{LOOPBACK}:{port}", secrets.token_hex()
    sections = [_SETTINGS.format(address=address, password=password)]
    for priority, (name, processes) in enumerate(groups.items()):
        labels = ",".join(process.label for process in processes)
        sections.append(_GROUP.format(name=name, labels=labels, priority=priority))
        for process in processes:
            write_private(state.run / f"{process.label}.sh", f"exec {process.shell_command}\n")
            sections.append(
                _PROGRAM.format(
                    label=process.label,
                    autostart=name == "services",
                    stop_signal=process.stop_signal,
                )
            )
    write_private(state.run / "supervisor.conf", "".join(sections))
    write_private(state.run / "control", f"http://pregon:{password}@{address}/RPC2")
