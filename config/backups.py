"""Dumps the database to a file, and loads one in its place."""

import os
import shutil
import subprocess
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from config.stack.files import replacing_privately
from config.stack.programs import POSTGRES, find

_EMPTY = b"""BEGIN; SET client_min_messages = warning; SET lock_timeout = '20s';
DROP SCHEMA public CASCADE; CREATE SCHEMA public;
"""
# A new pg_restore writes this among its first lines whatever the server, and an old one refuses it.
_SINCE_17 = b"SET transaction_timeout = 0;\n"
_HEAD_LINES = 30
# Nobody knows who held each account after the backup, so every successor waits.
_FINISH = b"UPDATE public.accounts_holding SET epoch = epoch + 1000000; COMMIT; ANALYZE;\n"


class BackupError(Exception):
    pass


def dump(url: str, file: Path) -> None:
    """The file appears only when it is whole, and only its owner can read it."""
    if file.is_dir():
        raise BackupError(f"{file} is a folder. Give the name of the file to write.")
    address, environment = _login(url)
    command = [_tool(url, "pg_dump"), "--format=custom", "--no-owner", "--no-privileges", address]
    try:
        with replacing_privately(file) as output:
            _check(subprocess.run(command, stdout=output, env=environment).returncode)
    except OSError as error:
        raise BackupError(f"Cannot write {file}: {error.strerror}.") from None


def load(url: str, file: Path) -> None:
    """Replace all that the database holds. It is one transaction: on any error nothing changes."""
    reader = [_tool(url, "pg_restore"), "--no-owner", "--no-privileges"]
    listing = subprocess.run([*reader, "--list", file.resolve()], capture_output=True)
    if listing.returncode or b" accounts_holding " not in listing.stdout:
        raise BackupError(f"{file} is not a file that `pregon backup` made.")
    address, environment = _login(url)
    loader = [_tool(url, "psql"), "-Xq", "-vON_ERROR_STOP=1", "-o", os.devnull, address]
    with (
        suppress(BrokenPipeError),  # psql stopped at an error, as its status says
        subprocess.Popen(loader, stdin=subprocess.PIPE, env=environment) as psql,
        subprocess.Popen([*reader, "--file=-", file.resolve()], stdout=subprocess.PIPE) as script,
    ):
        assert psql.stdin is not None
        assert script.stdout is not None
        head = [line for line in islice(script.stdout, _HEAD_LINES) if line != _SINCE_17]
        psql.stdin.writelines([_EMPTY, *head])
        shutil.copyfileobj(script.stdout, psql.stdin)
        if script.wait() == 0:
            psql.stdin.write(_FINISH)
    _check(script.returncode or psql.returncode)


def _check(status: int) -> None:
    if status:
        raise BackupError("PostgreSQL's tool failed, as it says above. Nothing was changed.")


def _login(url: str) -> tuple[str, dict[str, str]]:
    """The password goes by the environment, as any user can read a command line."""
    parts = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    password = {"PGPASSWORD": parts.pop("password")} if "password" in parts else {}
    return make_conninfo("", **parts), {**os.environ, **password}


def _tool(url: str, name: str) -> str:
    """Of the server's own version where that is installed: an older pg_dump refuses to work."""
    with psycopg.connect(url, connect_timeout=10) as database:
        server = find(POSTGRES, database.info.server_version // 10_000)
    if server and (beside := server.resolve().with_name(name)).exists():
        return str(beside)
    if on_path := shutil.which(name):
        return on_path
    raise BackupError(f"{name} was not found. Install PostgreSQL's client programs.")
