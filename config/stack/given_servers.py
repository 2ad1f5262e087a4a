"""Checks on a PostgreSQL or Redis that the operator gave by URL."""

import psycopg
import redis

from config.stack.errors import StackError
from config.stack.programs import POSTGRES
from config.stack.redis import ping

_MARK = "pregon_sandbox_mark"
_ACCOUNTS = "accounts_account"

Connection = psycopg.Connection[tuple[object, ...]]


def check_redis(url: str) -> None:
    try:
        ping(url)
    except (redis.RedisError, ValueError) as error:
        raise StackError(f"REDIS_URL does not work: {error}") from error


def claim_database(url: str, *, sandbox: bool) -> None:
    """Keep sandbox and live data apart: real sessions must never be offered to the sandbox."""
    if not url.startswith(("postgresql://", "postgres://")):
        raise StackError("DATABASE_URL must begin with postgresql://.")
    try:
        with psycopg.connect(url, connect_timeout=10) as database:
            if database.info.server_version < POSTGRES.oldest * 10_000:
                raise StackError(f"DATABASE_URL must name PostgreSQL {POSTGRES.oldest} or later.")
            _claim(database, sandbox=sandbox)
    except psycopg.ProgrammingError as error:
        # The parser's message quotes the URL, password and all.
        reason = error.diag.message_primary or "it is not a well-formed URL"
        raise StackError(f"DATABASE_URL does not work: {reason}") from None
    except psycopg.Error as error:
        raise StackError(f"DATABASE_URL does not work: {error}") from error


def _claim(database: Connection, *, sandbox: bool) -> None:
    if _has_table(database, _MARK):
        if not sandbox:
            raise StackError("DATABASE_URL names the sandbox's database. Give live data its own.")
    elif sandbox:
        if _has_accounts(database):
            raise StackError("DATABASE_URL names a live database. Give the sandbox its own.")
        database.execute(f"CREATE TABLE {_MARK} ()")


def _has_table(database: Connection, name: str) -> bool:
    return database.execute("SELECT to_regclass(%s)", [name]).fetchone() != (None,)


def _has_accounts(database: Connection) -> bool:
    return _has_table(database, _ACCOUNTS) and bool(
        database.execute(f"SELECT FROM {_ACCOUNTS} LIMIT 1").rowcount
    )
