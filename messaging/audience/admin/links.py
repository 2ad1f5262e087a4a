from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from accounts.workspaces.console import (
    Pairs,
    ReadOnlyAdmin,
    RowField,
    RowsField,
    Section,
    WorkspaceAdmin,
    actor_of,
    at_least,
    bounded_count,
    form_page,
    panel,
    require,
    subpage,
    url_of,
)
from messaging.audience import signups
from messaging.audience.admin.definitions import contacts_link
from messaging.audience.admin.inputs import WordsField
from messaging.audience.models import Contact, SignupLink, SourceLink, Topic


class LinkForm(forms.Form):
    account = RowField(
        lambda: Account.listed().filter(kind=Account.Kind.BOT), label=_("Bot"), empty_label=None
    )
    source = SourceLink._meta.get_field("source").formfield()
    tags = WordsField(label=_("More tags"))
    topics = RowsField(lambda: Topic.objects.order_by("name"), label=_("Topics"), required=False)
    wording = SourceLink._meta.get_field("wording").formfield(widget=forms.Textarea({"rows": 3}))


@admin.register(SourceLink)
class SourceLinkAdmin(WorkspaceAdmin[SourceLink]):
    section, icon, order = Section.AUDIENCE, "qr_code_2", 50
    overview = True
    can_edit, can_delete = False, True
    actions = None
    empty_text = _("A link or QR code subscribes whoever uses it, and tags where they came from.")
    list_display = ["source", "account", "address", "created_at"]
    list_select_related = ["account"]
    ordering = ["-id"]

    @admin.display(description=_("Link"))
    def address(self, link: SourceLink) -> str:
        return link.url

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> Any:
        require(request, self.change_role)

        def save(form: LinkForm) -> HttpResponse:
            return redirect(url_of(signups.publish(**form.cleaned_data, by=actor_of(request))))

        context = {"title": _("Add a sign-up link"), "crumbs": self.crumbs()}
        return form_page(request, LinkForm, save, then=self.list_url(), context=context)

    def facts(self, request: HttpRequest, link: SourceLink) -> Pairs:
        tag = signups.SOURCE_TAG + link.source.lower()
        came = bounded_count(Contact.objects.filter(tags__contains=[tag]))
        return [
            (_("Bot"), link.account),
            (_("People who used it"), contacts_link(at_least(came), tag=tag)),
            (_("Tags"), ", ".join([tag, *link.tags])),
            (_("Topics"), ", ".join(topic.name for topic in link.topics.order_by("name"))),
            (_("Wording shown"), link.wording),
        ]

    @panel(_("Share it"), "audience/link.html")
    def share(self, request: HttpRequest, link: SourceLink) -> dict[str, Any]:
        return {"png": url_of(link, "qr_png"), "svg": url_of(link, "qr_svg")}

    @subpage(_("QR code"), route="qr.png")
    def qr_png(self, request: HttpRequest, link: SourceLink) -> HttpResponse:
        return HttpResponse(signups.qr_code(link.url, "png"), content_type="image/png")

    @subpage(_("QR code"), route="qr.svg")
    def qr_svg(self, request: HttpRequest, link: SourceLink) -> HttpResponse:
        return HttpResponse(signups.qr_code(link.url, "svg"), content_type="image/svg+xml")

    @subpage(_("Personal links"), detail=False, button=True, icon="link")
    def personal(self, request: HttpRequest) -> HttpResponse:
        return redirect("admin:audience_signuplink_changelist")

    def delete_model(self, request: HttpRequest, obj: SourceLink) -> None:
        signups.withdraw(obj, by=actor_of(request))


@admin.register(SignupLink)
class SignupLinkAdmin(ReadOnlyAdmin[SignupLink]):
    icon = "link"
    overview = True
    can_delete = True
    actions = None
    empty_text = _("Your own software makes these through the API, one for each of its users.")
    list_display = ["__str__", "external_id", "account", "expires_at", "used_at"]
    list_select_related = ["account"]
    search_fields = ["external_id__exact"]
    search_help_text = _("Your id")
    ordering = ["-id"]
    sortable_by = ()

    def facts(self, request: HttpRequest, link: SignupLink) -> Pairs:
        return [
            (_("Bot"), link.account),
            (_("Your id"), link.external_id),
            (_("Expires"), link.expires_at),
            (_("Used"), link.used_at),
            (_("Contact"), link.contact),
            (_("Tags"), ", ".join(link.tags)),
            (_("Topics"), ", ".join(topic.name for topic in link.topics.order_by("name"))),
        ]

    def delete_model(self, request: HttpRequest, obj: SignupLink) -> None:
        signups.withdraw(obj, by=actor_of(request))
