from django import forms
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from accounts.workspaces.console import OPERATOR, Section, form_page, page
from messaging import restores


class ReleaseForm(forms.Form):
    reviewed = forms.BooleanField(label=_("I have repeated the erasures and stops listed above."))


def _release(form: ReleaseForm) -> StrOrPromise:
    restores.release()
    return _("Sending goes on.")


@page(
    "restore/",
    "restore",
    _("Restore"),
    role=OPERATOR,
    section=Section.OPERATOR,
    icon="settings_backup_restore",
    order=90,
)
def restore(request: HttpRequest) -> HttpResponseBase:
    context = {"review": restores.review()}
    return form_page(
        request, ReleaseForm, _release, template="messaging/restore.html", context=context
    )
