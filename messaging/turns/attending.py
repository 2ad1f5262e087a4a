"""Sees to it that every account with work has a turn coming, and every other one a listener."""

from collections.abc import Sequence

from django.utils import timezone

from accounts import lease
from accounts.models import Account
from accounts.roles import Role
from accounts.workspaces import sql
from messaging import waking
from messaging.turns import survey

_WITH_CLAIMS = f"""
{sql.BY_INDEX}
SELECT account FROM unnest(%(accounts)s::bigint[]) AS account, LATERAL (
    SELECT FROM messaging_delivery WHERE account_id = account AND status = 'sending' LIMIT 1
) AS claimed
"""


def sweep() -> None:
    held = lease.held_accounts()
    accounts = list(Account.objects.filter(state=Account.State.ACTIVE))
    unheld = [account.pk for account in accounts if account.pk not in held]
    # No survey shows what a dead holder left claimed. Any turn queues it again.
    for (account_id,) in sql.rows(_WITH_CLAIMS, {"accounts": unheld}):
        waking.start_turn(account_id, Role.URGENT)
    for account, roles in _due_roles(accounts):
        if account.pk not in held:
            _start(account, roles, listen=True)
            continue
        for role in roles:
            waking.wake(account.pk, role)


def hand_on(account: Account, *, listen: bool = True) -> None:
    """Call it after the lease is released, so that a nudge that came too late is not lost."""
    still_active = Account.objects.filter(pk=account.pk, state=Account.State.ACTIVE)
    for fresh, roles in _due_roles(list(still_active)):
        _start(fresh, roles, listen=listen)


def _due_roles(accounts: Sequence[Account]) -> list[tuple[Account, set[Role]]]:
    works = survey.open_work(accounts)
    now = timezone.now()
    return [
        (account, {work.role for work in works.get(account.pk, []) if work.due_at <= now})
        for account in accounts
    ]


def _start(account: Account, roles: set[Role], *, listen: bool) -> None:
    for role in roles:
        waking.start_turn(account.pk, role)
    # Also beside other work: if that queue's worker is down, stops must still be heard.
    if listen and not account.send_only:
        waking.start_turn(account.pk, Role.LISTEN)
