from django import forms
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from accounts.workspaces.console import (
    Role,
    RowField,
    Section,
    actor_of,
    page,
    render,
    workspace_of,
)
from messaging.audience.imports import exports, spreadsheets
from messaging.audience.models import Segment


class ExportForm(forms.Form):
    account = RowField(
        Account.listed, label=_("Account"), required=False, empty_label=_("Every account")
    )
    segment = RowField(
        lambda: Segment.objects.order_by("name"),
        label=_("Segment"),
        required=False,
        empty_label=_("Everyone"),
    )


@page(
    "exports/",
    "exports",
    _("Exports"),
    role=Role.EDITOR,
    section=Section.AUDIENCE,
    icon="download",
    order=91,
)
def choose_export(request: HttpRequest) -> HttpResponseBase:
    # A GET, as a download leaves the page open and its form must work a second time.
    what = request.GET.get("what")
    offered = {name: ExportForm(auto_id=f"{name}_%s") for name in ("contacts", "consent")}
    if what in offered:
        form = offered[what] = ExportForm(request.GET, auto_id=f"{what}_%s")
        if form.is_valid():
            workspace, by, asked = workspace_of(request), actor_of(request), form.cleaned_data
            if what == "contacts":
                return spreadsheets.download(what, exports.contacts(workspace, **asked, by=by))
            content = exports.consent(workspace, account=asked["account"], by=by)
            return spreadsheets.download(what, content)
    return render(request, "imports/exports.html", offered)
