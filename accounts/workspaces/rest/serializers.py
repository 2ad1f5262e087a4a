"""Serializers that refuse what they would otherwise drop or fail to store."""

from collections.abc import Mapping
from difflib import get_close_matches
from itertools import islice
from typing import Any, TypeVar

from django.db.models import FloatField, Model
from django.http import QueryDict
from django.utils.translation import gettext as _
from rest_framework import serializers

from accounts.workspaces.errors import Refusal
from accounts.workspaces.rest import parsing, text
from accounts.workspaces.rest.fields import NumberField, RelatedField

M = TypeVar("M", bound=Model)

_MOST_UNKNOWN = 10


class Serializer(serializers.Serializer[Any]):
    """A `Refusal` raised while it validates is reported at its place in the whole input."""

    def run_validation(self, data: Any = serializers.empty) -> Any:
        try:
            return super().run_validation(data)
        except Refusal as refusal:
            if refusal.status != Refusal.status:
                raise
            place = refusal.field or "non_field_errors"
            raise serializers.ValidationError({place: [refusal.detail]}, refusal.code) from None

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping):
            if not isinstance(self.parent, Serializer):
                text.check(data)
            self._refuse_unknown(data)
        values = super().to_internal_value(data)
        if isinstance(data, QueryDict):
            # A form's field can hold JSON, which has only now been read.
            parsing.check_depth(values)
            text.check(values)
        return values

    def _refuse_unknown(self, data: Mapping[str, Any]) -> None:
        # Read-only fields pass, so that a client can send back what it fetched.
        unknown = (name for name in data if name not in self.fields)
        if errors := {name: [self._advice(name)] for name in islice(unknown, _MOST_UNKNOWN)}:
            raise serializers.ValidationError(errors, code="unknown_field")

    def _advice(self, name: str) -> str:
        known = [known for known, field in self.fields.items() if not field.read_only]
        if close := get_close_matches(name[:100], known, n=1):
            return _("There is no such field. Did you mean %(name)s?") % {"name": close[0]}
        return _("There is no such field. The fields are: %(all)s.") % {"all": ", ".join(known)}


class ModelSerializer(Serializer, serializers.ModelSerializer[M]):
    serializer_related_field = RelatedField
    serializer_field_mapping = {
        **serializers.ModelSerializer.serializer_field_mapping,
        FloatField: NumberField,
    }
