from abc import ABC, abstractmethod
from typing import Any

from django.contrib import admin
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from messaging.audience import segments
from messaging.audience.models import Contact, Segment, Subscription, Topic


class _Filter(admin.SimpleListFilter, ABC):
    """A value that is not on offer matches nobody."""

    def has_output(self) -> bool:
        return bool(self.lookup_choices or self.value())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Contact]) -> QuerySet[Contact]:
        value = self.value()
        if not value:
            return queryset
        offered = {str(key) for key, _label in self.lookup_choices}
        return self.narrow(request, queryset, value) if value in offered else queryset.none()

    @abstractmethod
    def narrow(
        self, request: HttpRequest, rows: QuerySet[Contact], value: str
    ) -> QuerySet[Contact]:
        """The rows that match a value on offer."""


def _named(rows: QuerySet[Any]) -> list[tuple[str, str]]:
    return [(str(row.pk), str(row)) for row in rows]


class ByStatus(_Filter):
    title, parameter_name = _("status"), "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return Subscription.Status.choices

    def narrow(
        self, request: HttpRequest, rows: QuerySet[Contact], value: str
    ) -> QuerySet[Contact]:
        held = Subscription.objects.filter(contact=OuterRef("pk"), status=value)
        account = request.GET.get(ByAccount.parameter_name, "")
        if account in dict(_named(Account.listed())):
            held = held.filter(account=int(account))
        return rows.filter(Exists(held))


class ByAccount(_Filter):
    title, parameter_name = _("account"), "account"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return _named(Account.listed().order_by("id"))

    def narrow(
        self, request: HttpRequest, rows: QuerySet[Contact], value: str
    ) -> QuerySet[Contact]:
        return rows.filter(subscriptions__account=int(value))


class ByTopic(_Filter):
    title, parameter_name = _("topic"), "topic"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return _named(Topic.objects.order_by("name"))

    def narrow(
        self, request: HttpRequest, rows: QuerySet[Contact], value: str
    ) -> QuerySet[Contact]:
        return rows.filter(topic_choices__topic=int(value), topic_choices__joined=True)


class BySegment(_Filter):
    title, parameter_name = _("segment"), "segment"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return _named(Segment.objects.defer("tree").order_by("name"))

    def narrow(
        self, request: HttpRequest, rows: QuerySet[Contact], value: str
    ) -> QuerySet[Contact]:
        return segments.members(Segment.objects.get(pk=value), rows)


class ByTag(_Filter):
    """Listing every tag would read every contact, so only links lead here."""

    title, parameter_name = _("tag"), "tag"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        tag = self.value()
        return [(tag, tag)] if tag else []

    def narrow(
        self, request: HttpRequest, rows: QuerySet[Contact], value: str
    ) -> QuerySet[Contact]:
        return rows.filter(tags__contains=[value])


ALL = (ByStatus, ByAccount, ByTopic, BySegment, ByTag)
