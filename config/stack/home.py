"""PREGON_HOME: what `pregon up` keeps between runs, and the lock that admits one run at a time."""

import base64
import fcntl
import json
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, Self

import platformdirs

from config.stack.errors import StackError
from config.stack.files import passable_folder, private_folder, write_private


@dataclass(frozen=True)
class Credentials:
    username: str = "admin"
    password: str = field(default_factory=lambda: secrets.token_hex(10))
    api_key: str | None = None
    postgres_password: str = field(default_factory=secrets.token_hex)
    redis_password: str = field(default_factory=secrets.token_hex)


@dataclass(frozen=True)
class State:
    """One half of a home: the sandbox's data, or the live data."""

    path: Path
    sandbox: bool

    @property
    def up_command(self) -> str:
        return "pregon up --sandbox" if self.sandbox else "pregon up"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def run(self) -> Path:
        """Every process's working directory."""
        return self.path / "run"

    @property
    def environment_file(self) -> Path:
        return self.path / "environment.json"

    def create(self) -> None:
        passable_folder(self.path)
        private_folder(self.logs)
        private_folder(self.run)

    def credentials(self) -> Credentials:
        path = self.path / "credentials.json"
        if not path.exists():
            if (self.path / "postgres" / "data").exists():
                raise StackError(f"{path} held the database's password. Restore it from a backup.")
            self.save_credentials(Credentials())
        return Credentials(**_read_json(path))

    def save_credentials(self, credentials: Credentials) -> None:
        write_private(self.path / "credentials.json", json.dumps(asdict(credentials), indent=2))

    def secret_key_file(self) -> Path:
        return self._made_once("secret_key", secrets.token_urlsafe(50))

    def keys_file(self) -> Path:
        key = base64.b64encode(secrets.token_bytes(32)).decode()
        return self._made_once("keys", f"{secrets.token_hex(4)}:{datetime.now(UTC).date()}:{key}")

    def saved_environment(self) -> dict[str, str]:
        return _read_json(self.environment_file) if self.environment_file.exists() else {}

    def save_environment(self, environment: dict[str, str]) -> None:
        write_private(self.environment_file, json.dumps(environment, indent=2))

    def _made_once(self, name: str, line: str) -> Path:
        path = self.path / name
        if not path.exists():
            write_private(path, line + "\n")
        return path


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def from_environment(cls) -> Self:
        given = os.environ.get("PREGON_HOME", "").strip()
        return cls(Path(given or platformdirs.user_data_dir("pregon")).expanduser().resolve())

    @property
    def sandbox_file(self) -> Path:
        return self.path / "sandbox.json"

    @property
    def states(self) -> tuple[State, State]:
        return self.state(sandbox=False), self.state(sandbox=True)

    def state(self, *, sandbox: bool) -> State:
        return State(self.path / ("sandbox" if sandbox else "live"), sandbox)

    def last_used(self) -> State | None:
        """The half that is running, if one is, since each start saves its environment."""
        used = [state for state in self.states if os.access(state.environment_file, os.R_OK)]
        return max(used, key=lambda state: state.environment_file.stat().st_mtime_ns, default=None)

    def is_running(self) -> bool:
        with self._open_lock() as lock:
            return not _try_to_lock(lock, fcntl.LOCK_SH)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._open_lock() as lock:
            # `is_running` holds the lock for an instant, which must not pass for a running stack.
            if not any(_try_to_lock(lock, fcntl.LOCK_EX, after=pause) for pause in (0, 0.1, 0.4)):
                lock.seek(0)
                raise StackError(
                    f"Pregon is already running from {self.path}, as process {lock.read()}. "
                    "Stop it first, or set PREGON_HOME to another folder."
                )
            lock.truncate(0)
            print(os.getpid(), end="", file=lock, flush=True)
            yield

    def _open_lock(self) -> IO[str]:
        try:
            return (passable_folder(self.path) / "up.lock").open("a+")
        except OSError as error:
            raise StackError(
                f"Cannot keep data in {self.path}: {error.strerror}. "
                "Set PREGON_HOME to a folder that you can write in."
            ) from error


def _try_to_lock(file: IO[str], kind: int, after: float = 0) -> bool:
    time.sleep(after)
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise StackError(f"Cannot read {path}: {error}") from error
