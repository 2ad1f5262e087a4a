"""Finding the programs that pip cannot install."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import platformdirs


@dataclass(frozen=True)
class Program:
    title: str
    executables: tuple[str, ...]
    oldest: int
    apt: str
    brew: str
    conda: str | None = None
    # Where packagers put it off PATH: patterns from the root of the file system.
    folders: tuple[str, ...] = ()
    # What must lie beside it for the installation to be whole.
    companions: tuple[str, ...] = ()
    # Its Debian package is only unpacked, as installing it would start a system service.
    unpacked: bool = False

    @property
    def own_prefix(self) -> Path:
        """Where Pregon installs it: once for the user, whatever PREGON_HOME is."""
        return platformdirs.user_data_path("pregon") / "programs" / self.executables[0]


POSTGRES = Program(
    title="PostgreSQL",
    executables=("postgres",),
    oldest=15,
    apt="postgresql",
    brew="postgresql@17",
    conda="postgresql",
    folders=(
        "usr/lib/postgresql/*/bin",
        "usr/pgsql-*/bin",
        "opt/homebrew/opt/postgresql*/bin",
        "usr/local/opt/postgresql*/bin",
        "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
        "Applications/Postgres.app/Contents/Versions/*/bin",
    ),
    companions=("initdb",),
)
REDIS = Program(
    title="Redis",
    executables=("redis-server", "valkey-server"),
    oldest=7,
    apt="redis-server",
    brew="redis",
    conda="redis-server",
)
# conda-forge's build has no promtool.
PROMETHEUS = Program(
    title="Prometheus",
    executables=("prometheus",),
    oldest=2,
    apt="prometheus",
    brew="prometheus",
    companions=("promtool",),
    unpacked=True,
)


def find(program: Program, major: int | None = None) -> Path | None:
    """The first usable copy; with `major`, only one of that major version."""
    for executable in _candidates(program):
        version = _major_version(executable)
        if version >= program.oldest and major in (None, version):
            return executable
    return None


def _candidates(program: Program) -> Iterator[Path]:
    folders = [Path(folder) for folder in os.get_exec_path()]
    for pattern in program.folders:
        folders += sorted(Path("/").glob(pattern), reverse=True)
    for folder in (*folders, program.own_prefix / "bin", program.own_prefix / "usr/bin"):
        for name in program.executables:
            found = shutil.which(name, path=folder)
            if found and _is_whole(program, Path(found)):
                yield Path(found).absolute()


def _is_whole(program: Program, executable: Path) -> bool:
    return all(executable.with_name(name).exists() for name in program.companions)


def _major_version(executable: Path) -> int:
    """Zero for a program that does not run."""
    try:
        answer = subprocess.run([executable, "--version"], capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return 0
    number = re.search(rb"[ =](\d+)", answer.stdout)
    return int(number[1]) if number else 0
