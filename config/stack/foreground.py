"""`pregon up` and `pregon demo` as the operator sees them."""

import os
import signal
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NoReturn

from config.stack.home import Home
from config.stack.running import RunningStack, running

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def up(home: Home, *, sandbox: bool, copies: Mapping[str, int]) -> int:
    with suppress(KeyboardInterrupt), _started(home, sandbox=sandbox, copies=copies) as stack:
        _stay_up(stack)
    return 0


def demo(home: Home, *, then_exit: bool) -> int:
    verdict = 128 + signal.SIGINT
    with suppress(KeyboardInterrupt), _started(home, sandbox=True, copies={}) as stack:
        failed = stack.run("config", "demo_campaign", stdin=stack.details).returncode != 0
        verdict = int(failed)
        if failed:
            _say(f"The demo failed. The logs are in {stack.layout.state.logs}.")
        elif not then_exit:
            _say("Filling the console with sample data.")
            stack.run("config", "demo_data", stdin=stack.details)
        if not then_exit:
            _stay_up(stack)
    return verdict


@contextmanager
def _started(home: Home, *, sandbox: bool, copies: Mapping[str, int]) -> Iterator[RunningStack]:
    for number in _STOP_SIGNALS:
        # `nohup` asks for SIGHUP to be ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    _say(f"Starting Pregon{' with the sandbox' if sandbox else ''} in {home.path}")
    with running(home, sandbox=sandbox, copies=copies) as stack:
        try:
            yield stack
        finally:
            _ignore_stop_signals()
            _say("Stopping. Workers finish what they are sending first.")


def _interrupt(*_: object) -> NoReturn:
    _ignore_stop_signals()
    raise KeyboardInterrupt


def _ignore_stop_signals() -> None:
    """A second signal must not cut the stopping short."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _stay_up(stack: RunningStack) -> NoReturn:
    _say(_welcome(stack))
    control = stack.supervisor.control
    pids = {status.label: status.pid for status in control.statuses()}
    while True:
        time.sleep(1)
        stack.supervisor.check_alive()
        for status in control.statuses():
            if status.pid not in (0, pids[status.label]):
                pids[status.label] = status.pid
                _say(f"{status.label} stopped and was started again. See logs/{status.label}.log.")


def _welcome(stack: RunningStack) -> str:
    details, state = stack.details, stack.layout.state
    rows = {
        "Console": f"{details['url']}/admin/",
        "Username": details["username"],
        "Password": details["password"],
        "API": f"{details['url']}/api/v1/",
        "API key": details["api_key"],
        "Sandbox": details["sandbox_url"],
        "Logs": str(state.logs),
    }
    lines = ["", "Pregon is ready. Ctrl-C stops it.", ""]
    lines += [f"  {title:<9} {value}" for title, value in rows.items() if value]
    if not state.sandbox and not all(map(os.getenv, ("TELEGRAM_API_ID", "TELEGRAM_API_HASH"))):
        lines += ["", "To connect an account, set TELEGRAM_API_ID and TELEGRAM_API_HASH"]
        lines += ["(from https://my.telegram.org) and start again."]
    return "\n".join([*lines, ""])


def _say(text: str) -> None:
    # A closed terminal is no reason to stop sending, or to fail while stopping.
    with suppress(OSError):
        print(text, flush=True)
