"""Runs hand-written statements. They bypass scopes, so each names its workspace or its rows."""

from collections.abc import Mapping
from typing import Any

from django.db import connection


def rows(statement: str, params: Mapping[str, Any] | None = None) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        return cursor.fetchall()


def run(statement: str, params: Mapping[str, Any] | None = None) -> int:
    """Returns the number of rows affected."""
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        return int(cursor.rowcount)
