"""Messages kept for reuse."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from accounts.workspaces.console import (
    Pairs,
    Role,
    Section,
    WorkspaceAdmin,
    actor_of,
    form_page,
    panel,
    require,
    subpage,
    url_of,
    workspace_of,
)
from accounts.workspaces.console.pages import set_heading
from campaigns import templates
from campaigns.models import Template
from messaging.composer import pages, previews, problems
from messaging.composer.fields import MessageField
from messaging.content import Message


class TemplateForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=200)
    message = MessageField(label=_("Message"), variables="variables")
    variables = forms.CharField(
        label=_("Variables that your own systems supply"),
        required=False,
        help_text=_(
            "Names such as order_number, with commas between them. A template that has any is "
            "for one-to-one messages through the API, and cannot start a campaign."
        ),
    )

    def clean_variables(self) -> list[str]:
        return pages.names_in(self.cleaned_data["variables"])


@admin.register(Template)
class TemplateAdmin(WorkspaceAdmin[Template]):
    section, icon, order = Section.SEND, "bookmarks", 40
    overview, overview_template = True, "campaigns/template.html"
    can_delete = True
    empty_text = _("Keep a message here to start campaigns, feeds and API messages from it.")
    list_display = ["name", "beginning"]
    ordering = ["name"]
    search_fields = ["name"]
    actions = None

    @admin.display(description=_("Message"))
    def beginning(self, template: Template) -> str:
        message = Message.from_json(template.message)
        return Truncator(message.poll.question if message.poll else message.text).chars(80)

    def facts(self, request: HttpRequest, template: Template) -> Pairs:
        return [
            (_("Id for the API"), str(template.pk)),
            (_("Variables"), ", ".join(template.variables)),
            (_("Added"), template.created_at),
        ]

    @panel(_("Message"), "composer/shown.html", wide=False)
    def message(self, request: HttpRequest, template: Template) -> dict[str, object]:
        return {"versions": previews.shown(Message.from_json(template.message), template.variables)}

    @subpage(
        _("Start a campaign"),
        role=Role.EDITOR,
        button=True,
        icon="campaign",
        tone="primary",
        when=lambda template: not template.variables,
    )
    def use(self, request: HttpRequest, template: Template) -> HttpResponseBase:
        return redirect(reverse("admin:campaigns_campaign_add", query={"template": template.pk}))

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **options: Any
    ) -> Any:
        require(request, self.change_role)
        row = self.found(request, object_id) if object_id else None
        set_heading(request, _("Edit") if row else _("New template"), *self.crumbs(row))
        template = row or Template(workspace=workspace_of(request))

        def save(form: TemplateForm) -> HttpResponseBase:
            with problems.rewording():
                templates.save(template, by=actor_of(request), **form.cleaned_data)
            return redirect(url_of(template))

        names = ", ".join(template.variables)
        return form_page(
            request,
            TemplateForm,
            save,
            then=url_of(row) if row else self.list_url(),
            template="campaigns/template_form.html",
            initial={"name": template.name, "message": template.message, "variables": names},
        )

    def delete_model(self, request: HttpRequest, obj: Template) -> None:
        templates.delete(obj, by=actor_of(request))
