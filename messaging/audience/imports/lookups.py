"""Finds a piece's people among millions, in a time that does not grow with the millions."""

from collections.abc import Iterable
from typing import Any

from accounts.workspaces import sql
from messaging.audience.imports.models import Import


def _each(select: str, column: str, kind: str, lock: str = "") -> str:
    """One probe of the index on `column` for each of `ids`.

    In mid-import the planner still takes the workspace for empty. Given `= ANY` it would read all
    of its rows for every piece, and given `=` any index on the workspace would seem as good.
    """
    return f"""{sql.BY_INDEX}
    SELECT found.* FROM unnest(%(ids)s::{kind}[]) AS wanted, LATERAL (
        {select} AND {column} BETWEEN wanted AND wanted ORDER BY {column} LIMIT 1 {lock}
    ) AS found
    """


_CONTACT = "SELECT telegram_id, id FROM audience_destination WHERE workspace_id = %(workspace)s"
_STANDING = """
SELECT contact_id, status, coalesce(acted_at > %(uploaded)s, false) FROM audience_subscription
WHERE account_id = %(account)s
"""
_OWNER = """
SELECT external_id, telegram_id FROM audience_destination
WHERE workspace_id = %(workspace)s AND NOT external_id = ''
"""
_CLAIMANT = """
SELECT external_id, telegram_id FROM imports_entry
WHERE source_id = %(source)s AND NOT external_id = ''
"""


def array(items: Iterable[object]) -> str:
    """For numbers and plain words. The driver takes far longer over a list."""
    return f"{{{','.join(map(str, items))}}}"


def contacts(source: Import, telegram_ids: Iterable[int], *, lock: bool) -> dict[int, int]:
    """The contact id of each Telegram id that has one."""
    statement = _each(_CONTACT, "telegram_id", "bigint", "FOR NO KEY UPDATE" if lock else "")
    return dict(sql.rows(statement, {"workspace": source.workspace_id, "ids": array(telegram_ids)}))


def standings(source: Import, contact_ids: Iterable[int]) -> list[tuple[Any, ...]]:
    """Contact id, status with the bot, and whether the person acted after the upload."""
    asked = {"account": source.account_id, "uploaded": source.created_at, "ids": array(contact_ids)}
    return sql.rows(_each(_STANDING, "contact_id", "bigint"), asked)


def owners(source: Import, external_ids: list[str]) -> dict[str, int]:
    """The Telegram id of the contact that has each of the customer's own ids."""
    return _by_external_id(_OWNER, source, external_ids)


def claimants(source: Import, external_ids: list[str]) -> dict[str, int]:
    """The Telegram id that an earlier row of this file gave each of them to."""
    return _by_external_id(_CLAIMANT, source, external_ids)


def _by_external_id(select: str, source: Import, external_ids: list[str]) -> dict[str, int]:
    asked = {"workspace": source.workspace_id, "source": source.pk, "ids": external_ids}
    return dict(sql.rows(_each(select, "external_id", "text"), asked)) if external_ids else {}
