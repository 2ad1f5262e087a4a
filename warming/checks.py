"""Asks Telegram whether a session is alive, the account unrestricted and its rights intact.

A check only reads. It sends no message, to @SpamBot or to anyone else.
"""

from datetime import timedelta
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts import trouble
from accounts.keyring import VaultError
from accounts.lease import Busy
from accounts.models import Account
from accounts.mtproto.outcomes import Kind, Outcome, TelegramError
from accounts.workspaces import events
from accounts.workspaces.actors import SYSTEM, Actor
from accounts.workspaces.errors import Conflict
from messaging import chat_sync, turns
from warming import health
from warming.models import Check

if TYPE_CHECKING:
    from accounts.mtproto.client import Telegram

Result = Check.Result

#: The least time between two checks of an account, as each takes it from its holder.
GAP = timedelta(seconds=30)

_RUNNING = timedelta(minutes=2)
_RETRY = timedelta(minutes=10)
_WITH_A_SESSION = (Account.State.ACTIVE, Account.State.HALTED)
_RESULTS = {
    Kind.RESTRICTED: Result.RESTRICTED,
    Kind.BANNED: Result.BANNED,
    Kind.LOGGED_OUT: Result.LOGGED_OUT,
}

_WORDS = {
    "": gettext_lazy("Not checked yet."),
    Result.OK: gettext_lazy("The session is alive, and Telegram reports no restriction."),
    Result.RIGHTS_LOST: gettext_lazy("The account can no longer post in some of its chats."),
    Result.RESTRICTED: gettext_lazy("Telegram marks the account as restricted. Ask @SpamBot why."),
    Result.FROZEN: gettext_lazy("Telegram has frozen the account. Appeal from a Telegram app."),
    Result.BANNED: gettext_lazy("Telegram has banned the account."),
    Result.LOGGED_OUT: gettext_lazy("The session has ended. Log in again."),
    Result.NO_ANSWER: gettext_lazy("Telegram did not answer. The check will be tried again."),
}


def of(account: Account) -> Check:
    """Unsaved for an account that has had none."""
    return Check.objects.filter(account=account).first() or Check(account=account)


def explain(check: Check) -> str:
    return str(_WORDS[check.result])


def possible(account: Account) -> bool:
    return account.state in _WITH_A_SESSION


@transaction.atomic
def request(account: Account, *, by: Actor = SYSTEM) -> Check:
    if not possible(account):
        detail = _("This account has no session to check. Log it in first.")
        raise Conflict(detail, code="no_session")
    check, _new = Check.objects.select_for_update().get_or_create(
        workspace_id=account.workspace_id, account=account
    )
    now = timezone.now()
    check.due_at = max(now, check.checked_at + GAP) if check.checked_at else now
    check.save(update_fields=["due_at"])
    if by != SYSTEM:
        events.record("account.check_requested", account, by=by)
    return check


def request_all(*, by: Actor) -> list[Check]:
    accounts = Account.objects.filter(state__in=_WITH_A_SESSION).order_by("pk")
    return [request(account, by=by) for account in accounts]


def schedule() -> None:
    if not settings.CHECK_HOURS:
        return
    accounts = Account.objects.filter(state__in=_WITH_A_SESSION, last_check__due_at=None)
    aged = accounts.annotate(seen_at=Coalesce("last_check__checked_at", "created_at"))
    for account in aged.filter(seen_at__lte=timezone.now() - timedelta(hours=settings.CHECK_HOURS)):
        request(account)


def due() -> QuerySet[Account]:
    """An account that Telegram told to wait is asked nothing until then."""
    now = timezone.now()
    wanted = Account.objects.filter(state__in=_WITH_A_SESSION, last_check__due_at__lte=now)
    return wanted.exclude(wait_until__gt=now).order_by("last_check__due_at")


def run(account: Account) -> None:
    # The sweep does not start it again meanwhile. If the worker dies, the time runs out.
    now = timezone.now()
    wanted = Check.objects.filter(account=account, due_at__lte=now)
    if account.waiting or not possible(account) or not wanted.update(due_at=now + _RUNNING):
        return
    check = of(account)
    was_flagged = check.flagged
    try:
        with turns.turn(account) as telegram:
            _examine(account, telegram, check)
    except Busy:
        _put_off(account, timedelta())
        return
    except VaultError:  # The vault has raised its own alert.
        _put_off(account, _RETRY)
        return
    except TelegramError as error:
        trouble.heed(account, error.outcome)
        frozen = error.outcome.reason.startswith("FROZEN")
        result = Result.FROZEN if frozen else _RESULTS.get(error.outcome.kind, Result.NO_ANSWER)
        check.result, check.reason = result, str(error)[:100]
    # The mark also stands for content that some apps hide. Staff who resume have weighed that.
    if check.flagged and not was_flagged:
        trouble.stop(account, Account.State.HALTED, "USER_RESTRICTED")
    _conclude(account, check)


def _put_off(account: Account, pause: timedelta) -> None:
    Check.objects.filter(account=account).update(due_at=timezone.now() + pause)


def _examine(account: Account, telegram: "Telegram", check: Check) -> None:
    from accounts.mtproto import freeze, login

    me = login.me(telegram)
    Account.objects.filter(pk=account.pk).update(username=me.username[:64], premium=me.premium)
    if not account.is_bot and freeze.is_frozen(telegram):
        raise TelegramError(Outcome(Kind.RESTRICTED, "FROZEN"))
    check.flagged = me.restricted
    chat_sync.read(account, telegram)
    check.result, check.reason = Result.RESTRICTED if me.restricted else Result.OK, ""


def _conclude(account: Account, check: Check) -> None:
    lost = account.rights.filter(lost_at__gt=check.checked_at or account.created_at)
    check.chats, check.chats_lost = account.rights.filter(can_post=True).count(), lost.count()
    if check.result == Result.OK and check.chats_lost:
        check.result = Result.RIGHTS_LOST
    check.checked_at = timezone.now()
    check.due_at = check.checked_at + _RETRY if check.result == Result.NO_ANSWER else None
    with transaction.atomic():
        check.save()
        events.record("account.checked", account, result=check.result)
    account.refresh_from_db()
    health.rescore(account)
