from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.workspaces.console import RowsField, zones
from messaging.audience import fields, values
from messaging.audience.admin.inputs import WordsField
from messaging.audience.models import Contact, Field, Topic

_CUSTOM = "fields_"


def _zones() -> list[tuple[str, Any]]:
    return [("", _("The workspace’s")), *zones.choices()]


def _input(field: Field) -> forms.Field:
    options: dict[str, Any] = {"label": str(field), "required": False}
    match field.kind:
        case Field.Kind.BOOLEAN:
            return forms.NullBooleanField(**options)
        case Field.Kind.NUMBER:
            return forms.FloatField(**options)
        case Field.Kind.DATE:
            return forms.CharField(widget=forms.TextInput({"type": "date"}), **options)
    return forms.CharField(max_length=values.LONGEST_TEXT, **options)


class DetailsForm(forms.Form):
    first_name = forms.CharField(label=_("First name"), max_length=200, required=False)
    last_name = forms.CharField(label=_("Last name"), max_length=200, required=False)
    external_id = forms.CharField(label=_("Your id"), max_length=200, required=False)
    language = forms.CharField(
        label=_("Language"), required=False, help_text=_("A code, such as es or pt-br.")
    )
    timezone = forms.ChoiceField(label=_("Time zone"), choices=_zones, required=False)
    tags = WordsField(label=_("Tags"))
    topics = RowsField(lambda: Topic.objects.order_by("name"), label=_("Topics"), required=False)

    def __init__(self, contact: Contact, **options: Any) -> None:
        super().__init__(**options)
        self.initial = {name: getattr(contact, name, None) for name in self.fields}
        self.initial["topics"] = list(
            Topic.objects.filter(choices__contact=contact, choices__joined=True)
        )
        if not Topic.objects.exists():
            del self.fields["topics"]
        for key, field in fields.defined().items():
            self.fields[_CUSTOM + key] = _input(field)
            self.initial[_CUSTOM + key] = contact.fields.get(key)

    def changes(self) -> dict[str, Any]:
        changed = {name: self.cleaned_data[name] for name in self.changed_data if name != "topics"}
        custom = [name for name in changed if name.startswith(_CUSTOM)]
        merged = {name.removeprefix(_CUSTOM): changed.pop(name) for name in custom}
        return {**changed, "fields": merged}

    def choices(self) -> dict[Topic, bool]:
        """The topics that were ticked or unticked, and which."""
        before, after = set(self.initial["topics"]), set(self.cleaned_data.get("topics", ()))
        return {topic: topic in after for topic in before ^ after}


class StopForm(forms.Form):
    reason = forms.CharField(
        label=_("How did they ask?"),
        max_length=500,
        help_text=_("It is kept in their consent history."),
    )
