"""The base classes, through pages declared here on a model that has none of its own."""

import re
import sys
from datetime import date
from types import ModuleType

import pytest
from django import forms
from django.contrib import admin
from django.http import StreamingHttpResponse
from django.urls import path
from django.utils import timezone
from playwright.sync_api import expect

from accounts.workspaces.console import (
    Role,
    RowField,
    RowsField,
    Section,
    Table,
    WorkspaceAdmin,
    paging,
    panel,
    panel_on,
    panels,
    subpage,
    url_of,
    verb,
)
from accounts.workspaces.errors import Conflict, Refusal
from accounts.workspaces.models import Alert, Event, QuotaEntry
from accounts.workspaces.scoping import everywhere

LIST = "/admin/workspaces/quotaentry/"
MONTH = date(2026, 1, 1)


class MergeForm(forms.Form):
    other = RowField(lambda: QuotaEntry.objects.all())
    more = RowsField(lambda: QuotaEntry.objects.all(), required=False)


class EntryAdmin(WorkspaceAdmin):
    section = Section.SEND
    title = "Ledger"
    fields = ["month", "messages"]
    overview = can_delete = True

    def facts(self, request, entry):
        return [("Messages", entry.messages), ("Note", "<b>bold</b>")]

    def save_model(self, request, entry, form, change):
        super().save_model(request, entry, form, change)
        if entry.messages == 13:
            raise Refusal("Unlucky.", field="entry.messages")

    @panel("Live", every=1)
    def live(self, request, entry):
        return Table(["Now"], [[f"{entry.messages} so far"]])

    @verb("Add one", when=lambda entry: entry.messages < 3)
    def bump(self, request, entry):
        entry.messages += 1
        entry.save()
        return "Added."

    @verb("Spoil", role=Role.OWNER, confirm="Really?")
    def spoil(self, request, entry):
        entry.delete()
        raise Conflict("Not today.")

    @verb("Merge", form=MergeForm)
    def merge(self, request, entry, form):
        form.cleaned_data["other"].delete()

    @subpage("Stream", detail=False, button=True)
    def stream(self, request):
        def lines():
            yield timezone.get_current_timezone_name()
            yield from (f" {entry.messages}" for entry in QuotaEntry.objects.all())

        return StreamingHttpResponse(lines())


@pytest.fixture(autouse=True)
def _pages(settings, monkeypatch):
    monkeypatch.setitem(panels.ADDED, QuotaEntry, {})

    @panel_on(QuotaEntry, "Added", role=Role.EDITOR)
    def added(request, entry):
        return Table(["From a higher app"], [[1]])

    monkeypatch.setitem(admin.site._registry, QuotaEntry, EntryAdmin(QuotaEntry, admin.site))
    urls = ModuleType("ledger_urls")
    urls.urlpatterns = [path("admin/", admin.site.urls)]
    monkeypatch.setitem(sys.modules, urls.__name__, urls)
    settings.ROOT_URLCONF = urls.__name__


@pytest.fixture
def entry(workspace):
    return QuotaEntry.objects.create(workspace=workspace, month=MONTH, messages=1)


@pytest.fixture
def foreign(other_workspace):
    return QuotaEntry.objects.create(workspace=other_workspace, month=MONTH, messages=777)


def amount(entry):
    return QuotaEntry.objects.get(pk=entry.pk).messages


def test_a_list_and_its_rows_belong_to_one_workspace(console, entry, foreign):
    listed = console.get(LIST).text
    assert "2026-01 +1" in listed
    assert "+777" not in listed
    for view in ("change", "edit", "delete", "merge", "panel_live"):
        assert console.get(url_of(entry, view)).status_code == 200
        assert console.get(url_of(foreign, view)).status_code == 404
    assert console.post(url_of(foreign, "bump")).status_code == 404


def test_a_new_row_gets_the_workspace_and_an_audit_event(console, workspace):
    response = console.post(f"{LIST}add/", {"month": MONTH, "messages": 2})
    assert response.url == url_of(QuotaEntry.objects.get())
    assert Event.objects.get(kind="quotaentry.created").actor == console.user.username


def test_a_refused_save_is_a_field_error_and_keeps_nothing(console):
    response = console.post(f"{LIST}add/", {"month": MONTH, "messages": 13})
    assert response.context["adminform"].form.errors == {"messages": ["Unlucky."]}
    assert not QuotaEntry.objects.exists()
    assert not Event.objects.exists()


def test_an_overview_shows_each_role_only_what_it_may_use(console_as, entry):
    viewer, editor = console_as("viewer"), console_as("editor")
    seen = viewer.get(url_of(entry)).text
    assert "&lt;b&gt;bold" in seen
    assert "Add one" not in seen
    assert "From a higher app" not in seen
    assert viewer.post(url_of(entry, "bump")).status_code == 403
    assert viewer.post(url_of(entry), {"month": MONTH, "messages": 2}).status_code == 403
    assert viewer.get(url_of(entry, "panel_added")).status_code == 403
    seen = editor.get(url_of(entry)).text
    assert "Add one" in seen
    assert "From a higher app" in seen
    assert "Spoil" not in seen
    assert editor.post(url_of(entry, "spoil")).status_code == 403


def test_a_verb_needs_a_post_with_a_csrf_token(console, entry):
    assert console.get(url_of(entry, "bump")).status_code == 405
    console.handler.enforce_csrf_checks = True
    assert console.post(url_of(entry, "bump")).status_code == 403
    assert amount(entry) == 1


def test_a_double_click_acts_once(console, entry):
    press = re.search(r'name="press" value="(\w+)"', console.get(url_of(entry)).text)[1]
    for _ in range(2):
        assert console.post(url_of(entry, "bump"), {"press": press}).url == url_of(entry)
    assert amount(entry) == 2


def test_a_verb_is_refused_outside_its_state(console, entry):
    QuotaEntry.objects.update(messages=3)
    assert "does not apply" in console.post(url_of(entry, "bump"), follow=True).text
    assert amount(entry) == 3


def test_a_refused_verb_is_undone_and_explained(console, entry):
    assert "Really?" in console.get(url_of(entry, "spoil")).text
    assert "Not today." in console.post(url_of(entry, "spoil"), follow=True).text
    assert amount(entry) == 1


def test_a_form_cannot_choose_another_workspaces_row(console, entry, foreign):
    response = console.post(url_of(entry, "merge"), {"other": foreign.pk, "more": [foreign.pk]})
    assert set(response.context["form"].errors) == {"other", "more"}
    with everywhere():
        assert QuotaEntry.objects.count() == 2


def test_a_stream_keeps_its_scope_and_time_zone(console_as, entry, foreign, other_workspace):
    rival = console_as("viewer", other_workspace)
    rival.user.timezone = "Asia/Tokyo"
    rival.user.save()
    assert rival.get(f"{LIST}stream/").getvalue() == b"Asia/Tokyo 777"


def test_a_count_stops_at_its_bound(workspace):
    Alert.objects.bulk_create(Alert(workspace=workspace, key=str(n)) for n in range(5))
    assert paging.bounded_count(Alert.objects.all(), 3) == 3
    assert paging.bounded_count(Alert.objects.all()) == 5


def test_a_nul_in_the_address_is_refused(console):
    assert console.get(f"{LIST}?q=%00").status_code == 400


def test_a_panel_reloads_the_page_of_someone_logged_out(client, entry):
    response = client.get(url_of(entry, "panel_live"), headers={"HX-Request": "true"})
    assert (response["HX-Refresh"], response.text) == ("true", "")


def test_a_panel_refreshes_and_buttons_follow_the_state(page, entry):
    page.goto(url_of(entry))
    page.get_by_role("button", name="Add one").dblclick()
    page.get_by_text("2 so far").wait_for()
    QuotaEntry.objects.update(messages=0)
    page.get_by_text("0 so far").wait_for()
    QuotaEntry.objects.update(messages=3)
    page.get_by_role("button", name="Add one").wait_for(state="detached")
    expect(page.get_by_role("link", name="Ledger")).to_have_count(2)
