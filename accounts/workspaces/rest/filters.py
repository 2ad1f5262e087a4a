"""Filters that refuse a bad value, where django-filter's own would ignore or round it."""

from datetime import UTC, datetime
from typing import Any

from django import forms
from django.db import models
from django.utils.translation import gettext_lazy as _
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema_field

from accounts.workspaces.errors import Refusal
from accounts.workspaces.rest.fields import MAX_ID
from accounts.workspaces.scoping import everywhere


@extend_schema_field(int)
class IntegerFilter(filters.Filter):  # type: ignore[misc]
    field_class = forms.IntegerField

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **{"min_value": -MAX_ID, "max_value": MAX_ID, **options})


class _BooleanField(forms.Field):
    def to_python(self, value: Any) -> bool | None:
        meanings = {"": None, "true": True, "1": True, "false": False, "0": False}
        try:
            return meanings[(value or "").lower()]
        except KeyError:
            raise forms.ValidationError(_("Give true or false."), code="invalid") from None


@extend_schema_field(bool)
class BooleanFilter(filters.Filter):  # type: ignore[misc]
    field_class = _BooleanField


class FilterSet(filters.FilterSet):  # type: ignore[misc]
    @classmethod
    def get_filters(cls) -> Any:
        # Runs as the class is defined, and builds queries that it never sends.
        with everywhere():
            return super().get_filters()

    @classmethod
    def filter_for_lookup(cls, field: Any, lookup_type: str) -> Any:
        if lookup_type == "isnull" or isinstance(field, models.BooleanField):
            return BooleanFilter, {}
        whole = field.is_relation or isinstance(field, models.IntegerField)
        if whole and lookup_type in ("exact", "gt", "gte", "lt", "lte"):
            return IntegerFilter, {}
        return super().filter_for_lookup(field, lookup_type)

    def filter_queryset(self, queryset: Any) -> Any:
        values = self.form.cleaned_data
        for name, value in values.items():
            if isinstance(value, datetime):
                values[name] = _in_utc(value, name)
        return super().filter_queryset(queryset)


def _in_utc(moment: datetime, field: str) -> datetime:
    """ISO 8601 allows offsets that PostgreSQL does not."""
    try:
        return moment.astimezone(UTC)
    except OverflowError:
        raise Refusal(_("That time is out of range."), field=field) from None


class FilterBackend(filters.DjangoFilterBackend):  # type: ignore[misc]
    filterset_base = FilterSet
