"""Whether PostgreSQL and Redis answer, found out within seconds."""

from collections.abc import Callable
from typing import Any

import psycopg
from django.db import connection
from redis import RedisError

from accounts.workspaces import shared_redis


def ask_database() -> None:
    """On a connection of its own: the pool would wait ten seconds for a server that is down."""
    parameters: dict[str, Any] = connection.get_connection_params() | {"connect_timeout": 2}
    psycopg.connect(**parameters).close()


def ask_redis() -> None:
    shared_redis.client().ping()


def reachable() -> dict[str, bool]:
    return {"database": _answers(ask_database), "redis": _answers(ask_redis)}


def _answers(ask: Callable[[], None]) -> bool:
    try:
        ask()
    except (psycopg.Error, RedisError):
        return False
    return True
