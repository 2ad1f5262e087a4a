"""A private PostgreSQL server in a folder."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psycopg

from config.stack.errors import StackError
from config.stack.files import private_folder, write_private
from config.stack.installing import require
from config.stack.ports import LOOPBACK
from config.stack.programs import POSTGRES, find
from config.stack.unprivileged import Identity, identity_for

_NAME = "pregon"
# Under the plain C locale, a search that ignores case does so for ASCII only.
_LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
_SETTINGS = {
    "listen_addresses": LOOPBACK,
    # A socket's path may have about 100 bytes, and a home's can be longer.
    "unix_socket_directories": "",
    "max_connections": "200",
    "shared_buffers": "256MB",
    # Compiling a plan takes longer than any of Pregon's statements gains from it.
    "jit": "off",
}
_THROWAWAY = {"fsync": "off", "synchronous_commit": "off", "full_page_writes": "off"}


@dataclass(frozen=True)
class Postgres:
    folder: Path
    port: int
    password: str
    durable: bool = True

    @property
    def url(self) -> str:
        return f"postgresql://{_NAME}:{self.password}@{LOOPBACK}:{self.port}/{_NAME}"

    @property
    def _data(self) -> Path:
        return self.folder / "data"

    def prepare(self) -> list[str]:
        """Create the cluster if there is none, and return the command that serves it."""
        executable = self._executable()
        identity = identity_for(private_folder(self.folder), executable)
        if not self._data.exists():
            self._create_cluster(executable.with_name("initdb"), identity)
        settings = _SETTINGS | ({} if self.durable else _THROWAWAY) | {"port": str(self.port)}
        options = [f"--{name}={value}" for name, value in settings.items()]
        return [*identity.prefix, str(executable), "-D", str(self._data), *options]

    def answers(self) -> bool:
        try:
            self._connect().close()
        except psycopg.OperationalError:
            return False
        return True

    def create_database(self) -> None:
        with self._connect() as server:
            if not server.execute("SELECT FROM pg_database WHERE datname = %s", [_NAME]).rowcount:
                server.execute(f"CREATE DATABASE {_NAME}")

    def _connect(self) -> psycopg.Connection[tuple[object, ...]]:
        return psycopg.connect(self.url, dbname="postgres", autocommit=True, connect_timeout=10)

    def _executable(self) -> Path:
        if not self._data.exists():
            return require(POSTGRES)
        major = int((self._data / "PG_VERSION").read_text())
        if executable := find(POSTGRES, major):
            return executable
        raise StackError(
            f"The data in {self._data} is for PostgreSQL {major}, which was not found. "
            "Install that version, or move the data to a newer one with pg_upgrade."
        )

    def _create_cluster(self, initdb: Path, identity: Identity) -> None:
        """Built aside and renamed, so that an interrupted first start leaves no half cluster."""
        draft, password_file = self.folder / "draft", self.folder / "password"
        shutil.rmtree(draft, ignore_errors=True)
        write_private(password_file, self.password)
        identity.own(password_file)
        command = [*identity.prefix, str(initdb), f"--pgdata={draft}", f"--username={_NAME}"]
        command += [f"--pwfile={password_file}", "--auth=scram-sha-256", "--encoding=UTF8"]
        command += [f"--locale={_LOCALE}", *([] if self.durable else ["--no-sync"])]
        try:
            result = subprocess.run(command, capture_output=True, text=True, cwd=self.folder)
        finally:
            password_file.unlink()
        if result.returncode:
            raise StackError(f"PostgreSQL could not create {self._data}:\n{result.stderr}")
        draft.rename(self._data)
