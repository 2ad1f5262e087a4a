"""Deciding which services a run has, where they listen and what its processes are told."""

import os
import shlex
import site
import sys
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from config.stack.errors import StackError
from config.stack.files import private_folder
from config.stack.home import State
from config.stack.ports import LOOPBACK, Ports
from config.stack.postgres import Postgres
from config.stack.procfile import Process
from config.stack.redis import Redis

_CODE = Path(__file__).resolve().parents[2]
_SANDBOX_VARIABLES = ("PREGON_SANDBOX_PORT", "PREGON_SANDBOX_URL", "PREGON_SANDBOX_KEY_FILE")


@dataclass
class Layout:
    state: State
    #: What the stack tells its processes, and later commands on the same home.
    variables: dict[str, str]
    services: list[Process] = field(default_factory=list)
    #: None where the operator gave a server's URL.
    postgres: Postgres | None = None
    redis: Redis | None = None

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.variables['PORT']}"

    @property
    def environment(self) -> dict[str, str]:
        inherited = {
            name: _from_here(name, value)
            for name, value in os.environ.items()
            if name not in _SANDBOX_VARIABLES
        }
        return inherited | self.variables | _python_path()


def lay_out(state: State, ports: Ports) -> Layout:
    """Claim the ports, and create whatever the services need in order to start."""
    previous = state.saved_environment()
    port = ports.claim(*_wanted_port(), 8000, int(previous.get("PORT", 0)))
    layout = Layout(state, _site_variables(state, port))
    _add_databases(layout, ports)
    if state.sandbox:
        _add_sandbox(layout, ports, previous)
    return layout


def _given(name: str) -> str:
    return _from_here(name, os.environ.get(name, "").strip())


def _from_here(name: str, value: str) -> str:
    """The processes work in another directory, where a relative path would mean another file."""
    is_path = name.startswith("PREGON_") and name.endswith(("_FILE", "_ROOT"))
    return str(Path(value).absolute()) if is_path and value else value


def _python_path() -> dict[str, str]:
    """Have the processes run this very code, installed or not."""
    given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    folders = [str(Path(folder).absolute()) for folder in given]
    if _CODE not in {Path(folder).resolve() for folder in site.getsitepackages()}:
        folders.insert(0, str(_CODE))
    return {"PYTHONPATH": os.pathsep.join(folders)}


def _wanted_port() -> list[int]:
    port = _given("PORT")
    if port and not (len(port) <= 5 and port.isdecimal() and int(port) < 2**16):
        raise StackError(f"PORT must be a number up to 65535, not {port!r}.")
    return [int(port)] if port else []


def _site_variables(state: State, port: int) -> dict[str, str]:
    variables = {
        "DJANGO_SETTINGS_MODULE": _given("DJANGO_SETTINGS_MODULE") or "config.settings",
        "PORT": str(port),
        "PREGON_LISTEN": LOOPBACK,
        "PREGON_LOCAL": "1",
        "PREGON_HOME": str(state.path.parent),
        "PREGON_BASE_URL": _given("PREGON_BASE_URL") or f"http://{LOOPBACK}:{port}",
        "PREGON_MEDIA_ROOT": _given("PREGON_MEDIA_ROOT")
        or str(private_folder(state.path / "media")),
    }
    for name, file in (
        ("PREGON_SECRET_KEY", state.secret_key_file),
        ("PREGON_KEYS", state.keys_file),
    ):
        if not _given(name):
            variables[f"{name}_FILE"] = _given(f"{name}_FILE") or str(file())
    return variables


def _add_databases(layout: Layout, ports: Ports) -> None:
    folder, credentials = layout.state.path, layout.state.credentials()
    database_url, redis_url = _given("DATABASE_URL"), _given("REDIS_URL")
    if not database_url:
        postgres = Postgres(folder / "postgres", ports.claim(5432), credentials.postgres_password)
        # On SIGTERM it would wait for every client to leave, a forgotten psql included.
        layout.services.append(Process("postgres", shlex.join(postgres.prepare()), 1, "INT"))
        layout.postgres, database_url = postgres, postgres.url
    if not redis_url:
        redis = Redis(folder / "redis", ports.claim(6379), credentials.redis_password)
        layout.services.append(Process("redis", shlex.join(redis.prepare())))
        layout.redis, redis_url = redis, redis.url
    layout.variables |= {"DATABASE_URL": database_url, "REDIS_URL": redis_url}


def _add_sandbox(layout: Layout, ports: Ports, previous: dict[str, str]) -> None:
    folder = private_folder(layout.state.path / "telegram")
    port = ports.claim(int(previous.get("PREGON_SANDBOX_PORT", 0)))
    control_port = ports.claim(8081, urlsplit(previous.get("PREGON_SANDBOX_URL", "")).port or 0)
    command = [sys.executable, "-m", "accounts.mtproto.sandbox", "--state", str(folder)]
    command += ["--port", str(port), "--control-port", str(control_port)]
    layout.services.append(Process("sandbox", shlex.join(command)))
    layout.variables |= {
        "PREGON_SANDBOX_PORT": str(port),
        "PREGON_SANDBOX_URL": f"http://{LOOPBACK}:{control_port}",
        "PREGON_SANDBOX_KEY_FILE": str(folder / "public_key.pem"),
    }
