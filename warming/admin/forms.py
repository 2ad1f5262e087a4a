from collections.abc import Sequence
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from accounts.workspaces.console import number
from warming import ramps

_SPARE_ROWS = 2


class LevelForm(forms.Form):
    def __init__(self, account: Account, **options: Any) -> None:
        super().__init__(initial={"level": account.level}, **options)
        words = str(_("Level %(level)d: %(limit)s messages a day"))
        choices = [
            (level, words % {"level": level, "limit": number(each.daily_limit)})
            for level, each in enumerate(ramps.of(account), 1)
        ]
        if account.is_bot:
            choices.insert(0, (0, str(_("Off the ramp: no daily limit"))))
        self.fields["level"] = forms.TypedChoiceField(label=_("Level"), choices=choices, coerce=int)


class RampForm(forms.Form):
    """A row for each level. One with no limit is left out."""

    def __init__(self, levels: Sequence[ramps.Level], **options: Any) -> None:
        super().__init__(**options)
        self._count = min(len(levels) + _SPARE_ROWS, ramps.MOST_LEVELS)
        for index in range(self._count):
            limit, days = levels[index] if index < len(levels) else (None, levels[-1].clean_days)
            self._add(f"limit_{index}", _("Daily limit"), limit, ramps.HIGHEST_LIMIT)
            self._add(f"days_{index}", _("Clean days"), days, ramps.MOST_CLEAN_DAYS)

    def _add(self, name: str, label: Any, initial: int | None, most: int) -> None:
        self.fields[name] = forms.IntegerField(
            label=label, initial=initial, min_value=1, max_value=most, required=False
        )
        self.fields[name].widget.attrs["aria-label"] = label

    def rows(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        return [(self[f"limit_{index}"], self[f"days_{index}"]) for index in range(self._count)]

    def clean(self) -> None:
        for limit, days in self.rows():
            if self.cleaned_data.get(limit.name) and self.cleaned_data.get(days.name, 1) is None:
                self.add_error(days.name, days.field.error_messages["required"])

    def levels(self) -> list[ramps.Level]:
        given = [[self.cleaned_data[field.name] for field in row] for row in self.rows()]
        return [ramps.Level(limit, days) for limit, days in given if limit]
