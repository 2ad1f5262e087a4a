"""A second proof at login: a code from an authenticator app, or a recovery code."""

import math
from typing import Any

import django_otp
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django_otp.plugins.otp_static.models import StaticDevice, StaticToken
from django_otp.plugins.otp_totp.models import TOTPDevice

from accounts.workspaces.errors import Conflict, Refusal
from accounts.workspaces.models import Membership, User
from accounts.workspaces.scoping import everywhere

RECOVERY_CODES = 10
_APP_CODE_DIGITS = 6


def _apps(user: User) -> QuerySet[Any]:
    devices: QuerySet[Any] = TOTPDevice.objects.filter(user_id=user.pk, confirmed=True)
    return devices


def is_on(user: User) -> bool:
    return _apps(user).exists()


def users_with_it() -> QuerySet[Any]:
    ids: QuerySet[Any] = TOTPDevice.objects.filter(confirmed=True).values("user")
    return ids


def begin(user: User, device_id: int | None) -> Any:
    """The device being set up. Each session gets its own, so no other has seen its secret."""
    pending = TOTPDevice.objects.filter(user_id=user.pk, confirmed=False)
    if device := pending.filter(pk=device_id).first():
        return device
    pending.delete()
    return TOTPDevice.objects.create(user_id=user.pk, name="app", confirmed=False)


def confirm(user: User, device: Any, code: str) -> list[str]:
    """Turns it on, and returns the recovery codes."""
    _check(user, device, _tidy(code))
    with transaction.atomic():
        TOTPDevice.objects.filter(pk=device.pk).update(confirmed=True)
        return new_recovery_codes(user)


def verify(user: User, code: str) -> Any:
    """The device that the code belongs to. Outside a transaction, so that wrong guesses count."""
    code = _tidy(code)
    if len(code) == _APP_CODE_DIGITS:
        return _check(user, _apps(user).first(), code)
    return _check(user, StaticDevice.objects.filter(user_id=user.pk).first(), code)


def _tidy(code: str) -> str:
    return "".join(filter(str.isalnum, code)).lower()


def _check(user: User, device: Any, code: str) -> Any:
    if device is not None:
        allowed, reason = device.verify_is_allowed()
        if not allowed:
            seconds = math.ceil((reason["locked_until"] - timezone.now()).total_seconds())
            detail = _("Too many wrong codes. Try again in %(seconds)d s.") % {"seconds": seconds}
            raise Refusal(detail, code="throttled", field="code")
        if django_otp.verify_token(user, device.persistent_id, code):
            return device
    raise Refusal(_("That code is wrong, or was already used."), code="wrong_code", field="code")


@transaction.atomic
def new_recovery_codes(user: User) -> list[str]:
    device = StaticDevice.objects.get_or_create(user_id=user.pk, name="recovery")[0]
    device.token_set.all().delete()
    codes = [StaticToken.random_token() for _each in range(RECOVERY_CODES)]
    StaticToken.objects.bulk_create(StaticToken(device=device, token=code) for code in codes)
    return codes


def recovery_codes_left(user: User) -> int:
    return int(StaticToken.objects.filter(device__user_id=user.pk).count())


def turn_off(user: User) -> None:
    with everywhere():
        strict = Membership.objects.filter(user=user, workspace__requires_two_factor=True).first()
    if strict:
        detail = _("%(workspace)s requires two-factor login.") % {"workspace": strict.workspace}
        raise Conflict(detail, code="required")
    reset(user)


@transaction.atomic
def reset(user: User) -> None:
    """For a lost or replaced phone. A workspace that requires it asks for a new one at once."""
    TOTPDevice.objects.filter(user_id=user.pk).delete()
    StaticDevice.objects.filter(user_id=user.pk).delete()
