import json
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from accounts.workspaces.console import RowField
from campaigns.flows.starters import STARTERS

MOST_MEGABYTES = 2


def _bots() -> QuerySet[Account]:
    return Account.listed().filter(kind=Account.Kind.BOT)


class NameForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=200)


class NewFlowForm(NameForm):
    account = RowField(_bots, label=_("Bot"), empty_label=None)
    starter = forms.ChoiceField(
        label=_("Begin with"),
        choices=[("", _("An empty flow")), *STARTERS.items()],
        widget=forms.RadioSelect,
        required=False,
    )


class ImportForm(forms.Form):
    file = forms.FileField(label=_("File"), help_text=_("A flow that was exported, as JSON."))
    account = RowField(_bots, label=_("Bot"), empty_label=None)

    def clean_file(self) -> dict[str, Any]:
        file = self.cleaned_data["file"]
        if file.size > MOST_MEGABYTES * 2**20:
            detail = _("A flow’s file has at most %(most)d MB.") % {"most": MOST_MEGABYTES}
            raise forms.ValidationError(detail)
        try:
            content = json.load(file)
        except json.JSONDecodeError as error:
            raise forms.ValidationError(
                _("The file is not JSON. Check line %(line)d, column %(column)d."),
                params={"line": error.lineno, "column": error.colno},
            ) from None
        except (ValueError, RecursionError):
            content = None
        if not isinstance(content, dict):
            raise forms.ValidationError(_("This is not a flow. Choose a file that Export made."))
        return content
