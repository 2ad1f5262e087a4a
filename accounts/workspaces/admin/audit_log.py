"""Who did what in a workspace."""

import json
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.text import Truncator, capfirst
from django.utils.translation import gettext_lazy as _

from accounts.workspaces import audit
from accounts.workspaces.console import (
    Facts,
    Pairs,
    ReadOnlyAdmin,
    Role,
    Section,
    columns,
    panel,
)
from accounts.workspaces.models import Event

_DEEDS = {
    "launched": (_("Launched"), r"\.(launched|approved)$"),
    "edited": (_("Created or edited"), r"\.(created|changed|edited|updated)$"),
    "exported": (_("Exported"), "export"),
    "erased": (_("Erased or deleted"), r"\.(erased|deleted|recalled)$"),
    "access": (_("Members and access"), r"^(membership|invitation|workspace)\.|key\."),
    "logins": (_("Logged in to the console"), r"^membership\.logged_in$"),
}


class DeedFilter(admin.SimpleListFilter):
    title = _("what was done")
    parameter_name = "deed"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(name, label) for name, (label, _pattern) in _DEEDS.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Event]) -> QuerySet[Event]:
        deed = _DEEDS.get(self.value() or "")
        return queryset.filter(kind__regex=deed[1]) if deed else queryset


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@admin.register(Event)
class AuditAdmin(ReadOnlyAdmin[Event]):
    section, icon, order = Section.WORKSPACE, "history", 40
    title = _("Audit log")
    view_role = Role.OWNER
    overview = True
    empty_text = _("What members and API keys do in this workspace is recorded here.")
    list_display = [columns.time("at", _("When")), "actor", "deed", "subject", "summary"]
    list_filter = [DeedFilter, "at"]
    search_fields = ["actor", "kind"]
    ordering = ["-id"]
    sortable_by = ()

    def get_queryset(self, request: HttpRequest) -> QuerySet[Event]:
        return super().get_queryset(request).exclude(actor="")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Event], search_term: str
    ) -> tuple[QuerySet[Event], bool]:
        found, repeats = super().get_search_results(request, queryset, search_term)
        if search_term:
            found |= queryset.filter(kind__in=audit.kinds_labelled(search_term))
        return found, repeats

    @admin.display(description=_("what was done"))
    def deed(self, event: Event) -> str:
        return audit.label(event.kind)

    @admin.display(description=_("Subject"))
    def subject(self, event: Event) -> str:
        name = event.kind.partition(".")[0].replace("_", "")
        for model in self.admin_site._registry:
            if model._meta.model_name == name and hasattr(model, "workspace"):
                view = f"admin:{model._meta.app_label}_{name}_change"
                text = f"{capfirst(model._meta.verbose_name)} {event.subject_id}"
                url = reverse(view, args=[event.subject_id])
                return format_html('<a class="pg-link" href="{}">{}</a>', url, text)
        return f"#{event.subject_id}"

    @admin.display(description=_("Details"))
    def summary(self, event: Event) -> str:
        pairs = (f"{name}: {_plain(value)}" for name, value in event.data.items())
        return Truncator(", ".join(pairs)).chars(80)

    def facts(self, request: HttpRequest, event: Event) -> Pairs:
        return [
            (_("When"), event.at),
            (_("Who"), event.actor),
            (capfirst(_("event")), event.kind),
            (_("Subject"), self.subject(event)),
        ]

    @panel(_("Details"))
    def details(self, request: HttpRequest, event: Event) -> Facts | None:
        pairs = [(name.replace("_", " "), _plain(value)) for name, value in event.data.items()]
        return Facts(pairs) if pairs else None
