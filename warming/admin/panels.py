"""Health and warming, as an account's own page shows them."""

from typing import Any

from django.http import HttpRequest
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts import limits
from accounts.models import Account
from accounts.workspaces.console import Facts, badge, number, panel_on
from warming import checks, health, planner, ramps
from warming.models import Check

_CHECK_TONES: dict[str, str] = {
    Check.Result.OK: "success",
    Check.Result.RIGHTS_LOST: "warning",
    Check.Result.NO_ANSWER: "warning",
}


def health_tone(score: int) -> str:
    return "success" if score >= 80 else "warning" if score >= 50 else "danger"


def check_badge(check: Check | None) -> str:
    if check is None or not check.result:
        return badge(_("Checking"), "info") if check and check.pending else badge(_("Not yet"))
    return badge(check.get_result_display(), _CHECK_TONES.get(check.result, "danger"))


def level_words(account: Account) -> str:
    if not account.level:
        return _("Off the ramp")
    return _("%(level)d of %(top)d") % {"level": account.level, "top": len(ramps.of(account))}


def ramp_facts(account: Account) -> Facts:
    pairs: list[tuple[str, object]] = [
        (_("Level"), level_words(account)),
        (_("Daily limit"), account.daily_limit or _("No limit")),
        (_("Left today"), limits.left_today(account)),
    ]
    return Facts(pairs)


def outlook(account: Account) -> str:
    if not account.level:
        return _("It has no daily limit. Set a level to raise its volume step by step.")
    if (made := planner.progress(account)) is None:
        return _("It is at the top of its ramp.")
    return _(
        "Clean days towards the next level: %(days)d of %(needed)d. A day counts once it is over "
        "(UTC), with at least %(least)s messages, no flood wait, and few stops and errors."
    ) % {"days": made.clean_days, "needed": made.days_needed, "least": number(made.least_messages)}


@panel_on(Account, gettext_lazy("Health"), "warming/health.html", order=20, wide=False, every=5)
def health_causes(request: HttpRequest, account: Account) -> dict[str, Any] | None:
    if account.telegram_id is None:
        return None
    check = checks.of(account)
    return {
        "tone": health_tone(account.health),
        "causes": health.causes(account),
        "check": check,
        "verdict": check_badge(check),
        "detail": checks.explain(check),
    }


@panel_on(Account, gettext_lazy("Warming"), "warming/level.html", order=21, wide=False)
def warming(request: HttpRequest, account: Account) -> dict[str, Any] | None:
    if account.telegram_id is None:
        return None
    return {"facts": ramp_facts(account), "outlook": outlook(account), "linked": True}
