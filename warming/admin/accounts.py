from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils.translation import gettext_lazy as _

from accounts import limits
from accounts.models import Account
from accounts.workspaces.console import (
    Pairs,
    ReadOnlyAdmin,
    Role,
    Section,
    Table,
    actor_of,
    badge,
    form_page,
    number,
    panel,
    subpage,
    verb,
    when,
    workspace_of,
)
from warming import checks, levels, planner, ramps, traffic
from warming.admin import panels
from warming.admin.forms import LevelForm, RampForm
from warming.models import WarmedAccount

_DAYS_SHOWN = 14
_CHANGES_SHOWN = 50


@admin.register(WarmedAccount)
class WarmingAdmin(ReadOnlyAdmin[WarmedAccount]):
    section, icon, order = Section.ACCOUNTS, "trending_up", 20
    title = _("Warming")
    change_role = Role.OWNER
    overview = True
    list_display = ["__str__", "kind", "place", "limit", "left", "score", "result", "checked"]
    list_select_related = ["last_check"]
    ordering = ["pk"]
    empty_text = _("Each account's daily limit, health and last check appear here.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[WarmedAccount]:
        return super().get_queryset(request).exclude(telegram_id=None)

    @admin.display(description=_("level"), ordering="level")
    def place(self, account: Account) -> str:
        return panels.level_words(account)

    @admin.display(description=_("daily limit"), ordering="daily_limit")
    def limit(self, account: Account) -> str:
        return number(account.daily_limit)

    @admin.display(description=_("left today"))
    def left(self, account: Account) -> str:
        return number(limits.left_today(account))

    @admin.display(description=_("health"), ordering="health")
    def score(self, account: Account) -> str:
        return badge(account.health, panels.health_tone(account.health))

    @admin.display(description=_("last check"))
    def result(self, account: Account) -> str:
        return panels.check_badge(getattr(account, "last_check", None))

    @admin.display(description=_("checked"))
    def checked(self, account: Account) -> str:
        return when(account.last_check.checked_at if hasattr(account, "last_check") else None)

    def facts(self, request: HttpRequest, account: Account) -> Pairs:
        return [
            (_("Account"), Account.objects.get(pk=account.pk)),
            (_("Kind"), account.get_kind_display()),
        ]

    @panel(_("Health"), "warming/health.html", wide=False, every=3)
    def health(self, request: HttpRequest, account: Account) -> dict[str, Any] | None:
        return panels.health_causes(request, account)

    @panel(_("Ramp"), "warming/level.html", wide=False)
    def ramp(self, request: HttpRequest, account: Account) -> dict[str, Any]:
        return {"facts": panels.ramp_facts(account), "outlook": panels.outlook(account)}

    @panel(_("Level history"))
    def history(self, request: HttpRequest, account: Account) -> Table:
        rows = [
            [change.at, str(change), change.daily_limit, levels.explain(change), change.actor]
            for change in account.level_changes.order_by("-pk")[:_CHANGES_SHOWN]
        ]
        headings = [_("When"), _("Level"), _("Daily limit"), _("Why"), _("By")]
        return Table(headings, rows, empty=_("It has never been on the ramp."))

    @panel(_("The last two weeks"))
    def days(self, request: HttpRequest, account: Account) -> Table:
        rows = [
            [day.day, day.sent, day.stops, day.errors, day.flood_episodes, planner.is_clean(day)]
            for day in reversed(traffic.since(account, traffic.start_of(_DAYS_SHOWN - 1)))
        ]
        counted = [_("Messages"), _("Stops and blocks"), _("Errors"), _("Flood episodes")]
        return Table([_("Day (UTC)"), *counted, _("Clean")], rows, empty=_("It sent nothing."))

    @verb(_("Check now"), icon="stethoscope", when=checks.possible)
    def check_now(self, request: HttpRequest, account: Account) -> Any:
        checks.request(account, by=actor_of(request))
        return _("Asking Telegram. The result will appear here.")

    @verb(
        _("Set level"),
        icon="tune",
        form=LevelForm,
        form_options=lambda account: {"account": account},
        confirm=_("Its clean days start again. Raising a new account early risks a restriction."),
    )
    def set_level(self, request: HttpRequest, account: Account, form: LevelForm) -> Any:
        levels.set_level(account, form.cleaned_data["level"], by=actor_of(request))
        return _("The level is set.")

    @subpage(_("Ramp for user accounts"), detail=False, button=True, role=Role.OWNER)
    def user_ramp(self, request: HttpRequest) -> HttpResponseBase:
        return self._edit_ramp(request, Account.Kind.USER)

    @subpage(_("Ramp for bots"), detail=False, button=True, role=Role.OWNER)
    def bot_ramp(self, request: HttpRequest) -> HttpResponseBase:
        return self._edit_ramp(request, Account.Kind.BOT)

    def _edit_ramp(self, request: HttpRequest, kind: str) -> HttpResponseBase:
        workspace = workspace_of(request)

        def save(form: RampForm) -> Any:
            levels.edit_ramp(workspace, kind, form.levels(), by=actor_of(request))
            return _("The ramp is saved, and its limits hold from now.")

        return form_page(
            request,
            RampForm,
            save,
            then=self.list_url(),
            template="warming/ramp.html",
            levels=ramps.levels(workspace.pk, kind),
        )

    @subpage(_("Check all"), detail=False, button=True, role=Role.OWNER, icon="stethoscope")
    def check_all(self, request: HttpRequest) -> HttpResponseBase:
        def save(form: forms.Form) -> str:
            asked = checks.request_all(by=actor_of(request))
            return str(_("Accounts being checked: %(count)d.")) % {"count": len(asked)}

        intro = _(
            "Each account asks Telegram about its session, its standing and its chats. "
            "Its campaigns wait for a moment meanwhile."
        )
        words = {"intro": intro, "submit": _("Check all")}
        return form_page(request, forms.Form, save, then=self.list_url(), context=words)
