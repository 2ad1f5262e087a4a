"""Serializer fields for ids and numbers."""

import re
from typing import Any, TypeVar, cast

from django.db.models import Model, QuerySet
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers
from rest_framework.relations import MANY_RELATION_KWARGS

M = TypeVar("M", bound=Model)

MAX_ID = 2**63 - 1
#: Telegram promises that its ids have at most 52 significant bits.
MAX_TELEGRAM_ID = 2**52 - 1
MAX_TELEGRAM_IDS = 100_000
MAX_RELATED = 1000

_DIGITS = re.compile(r"-?[0-9]{1,19}")


def whole_number(value: object) -> int | None:
    """Digits in a string count, as forms have nothing else. A float may have lost digits."""
    if type(value) is int:
        return value
    if isinstance(value, str) and _DIGITS.fullmatch(value.strip()):
        return int(value)
    return None


class NumberField(serializers.FloatField):
    """Python would read `true` as 1."""

    def to_internal_value(self, data: Any) -> float:
        if isinstance(data, bool):
            self.fail("invalid")
        return super().to_internal_value(data)


class TelegramIdField(serializers.IntegerField):
    default_error_messages = {
        "invalid": _("%(value).40r is not a Telegram id: a whole number, not 0, of up to 52 bits.")
    }

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"min_value": -MAX_TELEGRAM_ID, "max_value": MAX_TELEGRAM_ID, **options})

    def to_internal_value(self, data: Any) -> int:
        number = whole_number(data)
        if not number or abs(number) > MAX_TELEGRAM_ID:
            detail = self.error_messages["invalid"] % {"value": data}
            raise serializers.ValidationError(detail, code="invalid_telegram_id")
        return number


class TelegramIdsField(serializers.ListField):
    def __init__(self, **options: Any) -> None:
        super().__init__(**{"child": TelegramIdField(), "max_length": MAX_TELEGRAM_IDS, **options})

    def run_child_validation(self, data: Any) -> list[int]:
        if self.max_length is not None and len(data) > self.max_length:
            self.fail("max_length", max_length=self.max_length)
        plain = set(map(type, data)) == {int} and 0 not in data
        if plain and max(map(abs, data)) <= MAX_TELEGRAM_ID:
            return list(data)
        return [self._one(index, value) for index, value in enumerate(data)]

    def _one(self, index: int, value: object) -> int:
        try:
            return int(self.child.to_internal_value(value))
        except serializers.ValidationError as error:
            raise serializers.ValidationError({str(index): error.detail}) from None

    def to_representation(self, data: Any) -> list[int]:
        return list(data)


class RelatedField(serializers.PrimaryKeyRelatedField[M]):
    """The id of one of the workspace's rows; with `many=True`, a list of them."""

    default_error_messages = {
        "not_found": _("This workspace has no {noun} with the id {id}."),
        "invalid_id": _("{value} is not an id: a whole number above 0."),
    }

    def __init__(self, model: type[M] | None = None, **options: Any) -> None:
        if model is not None and not options.get("read_only"):
            options["queryset"] = model._default_manager
        super().__init__(**options)

    @classmethod
    def many_init(cls, *args: Any, **options: Any) -> "_RelatedList":
        shared = {name: value for name, value in options.items() if name in MANY_RELATION_KWARGS}
        return _RelatedList(child_relation=cls(*args, **options), **shared)

    def to_internal_value(self, data: Any) -> M:
        return self.find([data])[0]

    def find(self, values: list[Any]) -> list[M]:
        ids = list(dict.fromkeys(map(self._id, values)))
        rows = cast("QuerySet[M]", self.get_queryset())
        found = rows.in_bulk(ids)
        for missing in (each for each in ids if each not in found):
            self.fail("not_found", noun=rows.model._meta.verbose_name, id=missing)
        return [found[each] for each in ids]

    def _id(self, value: object) -> int:
        number = whole_number(value)
        if number is None or not 0 < number <= MAX_ID:
            self.fail("invalid_id", value=repr(value)[:40])
        return number


class _RelatedList(serializers.ManyRelatedField):
    default_error_messages = {"max_length": _("Give at most {limit} ids.")}

    child_relation: RelatedField[Any]

    def to_internal_value(self, data: Any) -> list[Any]:
        if not isinstance(data, list):
            self.fail("not_a_list", input_type=type(data).__name__)
        if not data and not self.allow_empty:
            self.fail("empty")
        if len(data) > MAX_RELATED:
            self.fail("max_length", limit=MAX_RELATED)
        return self.child_relation.find(data)
