"""Installing a missing program with whichever package manager the machine has."""

import fcntl
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from config.stack.errors import StackError
from config.stack.programs import POSTGRES, REDIS, Program, find

Command = list[str]

_UNPACK = Path(__file__).with_name("unpack.sh")


def require(program: Program) -> Path:
    """The program's executable, installed first if the machine has none that is new enough."""
    prefix = program.own_prefix
    if not _unfinished(program).exists() and (found := find(program)):
        return found
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _discard_unfinished(program)
        return find(program) or _install(program)


def _unfinished(program: Program) -> Path:
    """Marks an installation that is under way, or was interrupted."""
    return program.own_prefix.with_suffix(".unfinished")


def _discard_unfinished(program: Program) -> None:
    if _unfinished(program).exists():
        shutil.rmtree(program.own_prefix, ignore_errors=True)
        _unfinished(program).unlink()


def _install(program: Program) -> Path:
    wanted = f"{program.title} {program.oldest} or later"
    for source, commands in _ways(program):
        print(f"{wanted} was not found. Installing it {source}.", file=sys.stderr)
        _unfinished(program).touch()
        if all(_succeeds(command) for command in commands) and (found := find(program)):
            _unfinished(program).unlink()
            return found
        _discard_unfinished(program)
    raise StackError(
        f"{wanted} is needed and could not be installed. Run this, then try again:\n"
        f"    {_command_for_the_operator(program)}"
    )


def _ways(program: Program) -> Iterator[tuple[str, list[Command]]]:
    if program.conda and shutil.which("micromamba"):
        prefix = str(program.own_prefix)
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix]
        create += ["--override-channels", "--channel", "conda-forge"]
        yield f"from conda-forge into {prefix}", [[*create, f"{program.conda}>={program.oldest}"]]
    if shutil.which("apt-get") and program.unpacked:
        unpack = ["sh", str(_UNPACK), str(program.own_prefix), program.apt, *program.companions]
        yield f"from its Debian package into {program.own_prefix}", [unpack]
    elif shutil.which("apt-get") and (as_root := _becoming_root()) is not None:
        apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        install = [*apt, "install", "--yes", "--no-install-recommends", program.apt]
        yield "with apt", [install]
        yield "with apt, after updating its lists", [[*apt, "update"], install]
    if shutil.which("brew") and os.geteuid() != 0:
        yield "with Homebrew", [["brew", "install", program.brew]]


def _becoming_root() -> Command | None:
    if os.geteuid() == 0:
        return []
    if shutil.which("sudo"):
        return ["sudo"] if sys.stdin.isatty() else ["sudo", "--non-interactive"]
    return None


def _succeeds(command: Command) -> bool:
    print(f"    {shlex.join(command)}", file=sys.stderr)
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode == 0


def _command_for_the_operator(program: Program) -> str:
    if sys.platform == "darwin":
        return f"brew install {program.brew}"
    return f"sudo apt-get install {program.apt}"


def report(*programs: Program) -> None:
    """Require each program and say where it is, or exit saying why not."""
    try:
        for program in programs:
            print(f"{program.title}: {require(program)}")
    except StackError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    report(POSTGRES, REDIS)
