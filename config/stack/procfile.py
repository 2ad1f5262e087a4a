"""The processes that the Procfile names."""

import os
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from config.stack.errors import StackError

# A link to the checkout's Procfile, which a wheel holds as a copy.
PROCFILE = Path(__file__).with_name("Procfile")
MOST_WORKER_COPIES = 16


@dataclass(frozen=True)
class Process:
    name: str
    shell_command: str
    copy: int = 1
    stop_signal: str = "TERM"

    @property
    def label(self) -> str:
        """Names the copy, and its log."""
        return self.name if self.copy == 1 else f"{self.name}.{self.copy}"

    @property
    def is_worker(self) -> bool:
        return " worker -Q " in self.shell_command


def commands() -> dict[str, str]:
    lines = (line.partition(":") for line in PROCFILE.read_text().splitlines())
    return {name: command.strip() for name, _, command in lines if command and name[0] != "#"}


def _in_this_python(command: str) -> str:
    """As modules of this interpreter, the programs are the right ones whatever is on PATH."""
    return f"{shlex.quote(sys.executable)} -m {command}"


def become(name: str) -> NoReturn:
    """Replace this process, so that signals go straight to the one that is named."""
    os.execv("/bin/sh", ["sh", "-c", f"exec {_in_this_python(commands()[name])}"])


def processes(copies: Mapping[str, int]) -> list[Process]:
    """One of each, unless `copies` says otherwise."""
    known = {name: Process(name, _in_this_python(line)) for name, line in commands().items()}
    for name, number in copies.items():
        if name not in known:
            raise StackError(f"There is no process {name!r}. Choose from {', '.join(known)}.")
        most = MOST_WORKER_COPIES if known[name].is_worker else 1
        if not 0 <= number <= most:
            raise StackError(f"The copies of {name} must number from 0 to {most}, not {number}.")
    if not any(copies.get(name, 1) for name in known):
        raise StackError("Every process is left out, so there is nothing to run.")
    return [
        Process(name, process.shell_command, copy)
        for name, process in known.items()
        for copy in range(1, copies.get(name, 1) + 1)
    ]
