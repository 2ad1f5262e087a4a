"""A user's own pages."""

from django import forms
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from accounts.workspaces.console import ANYONE, form_page, page, render, user_of, visits, zones
from accounts.workspaces.console.forms import Answer
from accounts.workspaces.models import User

_MOST_LISTED = 30


class ProfileForm(forms.ModelForm[User]):
    timezone = forms.ChoiceField(
        label=_("Time zone"),
        required=False,
        choices=lambda: [("", _("The workspace’s")), *zones.choices()],
    )

    class Meta:
        model = User
        fields = ["first_name", "last_name", "language", "timezone"]


@page("profile/", "profile", _("Profile and security"), role=ANYONE)
def profile(request: HttpRequest) -> HttpResponseBase:
    def save(form: ProfileForm) -> Answer:
        form.instance.save(update_fields=list(form.fields))
        return _("Saved.")

    return form_page(request, ProfileForm, save, instance=User.objects.get(pk=user_of(request).pk))


@page("switch/", "switch", _("Switch workspace"), role=ANYONE)
def switch(request: HttpRequest) -> HttpResponseBase:
    workspaces = visits.open_to(user_of(request))
    if request.method == "POST":
        chosen = request.POST.get("workspace", "")[:18]
        workspace = get_object_or_404(workspaces, pk=chosen if chosen.isdecimal() else 0)
        request.session[visits.SESSION_KEY] = workspace.pk
        return redirect("admin:index")
    query = request.GET.get("q", "")
    found = workspaces.filter(name__icontains=query)[:_MOST_LISTED]
    context = {"workspaces": found, "searchable": query or len(found) == _MOST_LISTED}
    return render(request, "console/switch.html", context)
