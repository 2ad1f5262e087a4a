"""The password form, and the second step that may follow it."""

from typing import Any

from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from accounts.workspaces.access import logins, two_factor, users
from accounts.workspaces.access.addresses import client_address
from accounts.workspaces.console import visits

_OPEN_BEFORE_A_CODE = {"logout", "two_factor_verify", "password_reset", "password_reset_confirm"}
_OPEN_BEFORE_SET_UP = _OPEN_BEFORE_A_CODE | {"two_factor_set_up", "switch", "join", "leave"}


class LoginForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": _("The name or the password is wrong."),
    }

    def __init__(self, request: HttpRequest | None = None, **options: object) -> None:
        super().__init__(request, **options)
        self.fields["username"].label = _("Email address or user name")

    def clean_username(self) -> str:
        return users.username_for(self.cleaned_data["username"])

    def confirm_login_allowed(self, user: Any) -> None:
        super().confirm_login_allowed(user)
        if self.request and not two_factor.is_on(user):
            logins.record(user, address=client_address(self.request))


def step_owed(request: HttpRequest, page: str | None) -> str | None:
    """Where someone who gave their password must go before they may see the page."""
    if not request.user.is_authenticated or getattr(request.user, "otp_device", None):
        return None
    if page not in _OPEN_BEFORE_A_CODE and two_factor.is_on(request.user):
        query = urlencode({"next": request.get_full_path()})
        return f"{reverse('admin:two_factor_verify')}?{query}"
    workspace = visits.visit_of(request).workspace
    if page not in _OPEN_BEFORE_SET_UP and workspace and workspace.requires_two_factor:
        return reverse("admin:two_factor_set_up")
    return None
