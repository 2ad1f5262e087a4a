"""Chooses among the accounts that are entitled to a destination."""

from collections.abc import Iterable
from math import inf

from accounts import limits
from accounts.models import Account, Holding


def rank(accounts: Iterable[Account]) -> list[Account]:
    """Best first: those that can send now, by health, room left today, level and longest rest."""
    accounts = list(accounts)
    used = Holding.objects.filter(account__in=accounts).values_list("account", "last_used_at")
    last_used = {pk: at.timestamp() for pk, at in used if at}

    def place(account: Account) -> tuple[float, ...]:
        left = limits.left_today(account)
        return (
            account.state != Account.State.ACTIVE,
            limits.campaign_rate(account) == 0,
            -account.health,
            -inf if left is None else -left,
            -account.level,
            last_used.get(account.pk, 0),
            account.pk,
        )

    return sorted(accounts, key=place)
