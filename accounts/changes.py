"""What every change to an account's state or limits shares."""

from django.db import transaction
from django.utils.translation import gettext as _

from accounts import nudges
from accounts.models import Account
from accounts.workspaces.errors import Conflict


def lock(account: Account) -> None:
    """Read the account again, and hold its row until the transaction ends."""
    try:
        account.refresh_from_db(from_queryset=Account.objects.select_for_update(no_key=True))
    except Account.DoesNotExist:
        raise gone() from None


def lock_listed(account: Account) -> None:
    lock(account)
    if account.state == Account.State.REMOVED:
        raise gone()


def gone() -> Conflict:
    return Conflict(_("This account has been removed."), code="removed")


def nudge_on_commit(account: Account) -> None:
    """Have its holder, if it has one, read the account again."""
    account_id = account.pk
    transaction.on_commit(lambda: nudges.nudge(account_id))
