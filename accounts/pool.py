"""Chooses among the accounts that are entitled to a destination."""

from collections.abc import Iterable

from accounts.models import Account


def rank(accounts: Iterable[Account]) -> list[Account]:
    """Best first."""
    return sorted(accounts, key=lambda account: (-account.health, -account.level, account.pk))
