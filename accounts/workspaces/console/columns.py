"""Columns that many lists have, for their `list_display`."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from django.contrib import admin
from django.db.models import Model
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from accounts.workspaces.console import display


@admin.display(description=_("Status"))
def status(row: Model) -> str:
    return display.status(row)


def time(field: str, title: StrOrPromise) -> Callable[[Any], str]:
    """`field` may be a related row's, as in `user__last_login`."""

    @admin.display(description=title, ordering=field)
    def moment(row: Any) -> str:
        return display.when(reduce(getattr, field.split("__"), row))

    return moment
