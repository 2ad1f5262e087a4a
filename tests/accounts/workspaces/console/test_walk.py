"""Walks every console URL as each role, as another workspace and as nobody."""

import re
from dataclasses import dataclass

import pytest
from django.apps import apps
from django.contrib import admin
from django.urls import URLResolver, get_resolver, reverse
from django.urls.converters import IntConverter

from accounts.workspaces.console import OperatorAdmin, WorkspaceAdmin
from accounts.workspaces.console.pages import PAGES
from accounts.workspaces.scoping import within
from tests.support.samples import PAGE_MODELS, SAMPLES

#: The tag shows whether a page escapes what it was given.
OURS, THEIRS = "ourmark<q>z", "theirmark<q>z"
RANKS = ["public", "anyone", "viewer", "agent", "editor", "owner", "operator"]
PUBLIC = {"login", "join", "password_reset", "password_reset_confirm"}
#: Walking through it would end the walk.
LEFT_OUT = {"logout"}
PYTHON = re.compile(r">\s*[{\[]&#x27;| at 0x[0-9a-f]{6}|&lt;QuerySet")


@dataclass
class Stop:
    name: str
    url: str
    role: str
    #: Its address holds the id of a row.
    of_a_row: bool


def patterns(within_resolver=None):
    for pattern in (within_resolver or get_resolver().namespace_dict["admin"][1]).url_patterns:
        if isinstance(pattern, URLResolver):
            yield from patterns(pattern)
        elif pattern.name and pattern.name not in LEFT_OUT:
            yield pattern


def is_id(argument):
    return argument in ("pk", "id") or argument.endswith("_id")


def least_role(pattern):
    view = pattern.callback
    owner = getattr(view, "model_admin", None)
    roles = [getattr(view, "role", "anyone")]
    if owner:
        roles.append(owner.view_role)
        if pattern.name in map(owner.url_name, ("add", "delete")):
            roles.append(owner.change_role)
    return max(roles, key=RANKS.index)


def stops(rows):
    for pattern in patterns():
        owner = getattr(pattern.callback, "model_admin", None)
        row = rows.get(owner.model if owner else PAGE_MODELS.get(pattern.name))
        arguments = {
            name: row.pk if row and is_id(name) else 1 if isinstance(kind, IntConverter) else "x"
            for name, kind in pattern.pattern.converters.items()
        }
        of_a_row = any(map(is_id, arguments))
        if pattern.name == "app_list":
            arguments = {"app_label": "workspaces"}
        # The first test reports a page whose model has no sample.
        if row or not of_a_row:
            url = reverse(f"admin:{pattern.name}", kwargs=arguments)
            yield Stop(pattern.name, url, least_role(pattern), of_a_row)


def make_rows(workspace, mark):
    with within(workspace.pk):
        return {model: make(workspace, mark) for model, make in SAMPLES.items()}


@pytest.fixture
def ours(workspace, other_workspace):
    make_rows(other_workspace, THEIRS)
    return make_rows(workspace, OURS)


def faults(response, *, secret="theirmark"):
    body = response.getvalue().decode(errors="replace")
    if response.status_code >= 500:
        yield f"fails: {response.exc_info and response.exc_info[1]!r}"
    if secret and secret in body:
        yield "shows another workspace's data"
    if "html" in response.get("Content-Type", ""):
        if "mark<q>z" in body:
            yield "does not escape text"
        if raw := PYTHON.search(body):
            yield f"shows a Python value: {body[raw.start() :][:80]}"


def patient(client):
    client.raise_request_exception = False
    return client


def test_every_page_of_a_row_has_a_sample():
    models = [model._meta.label for model in admin.site._registry if model not in SAMPLES]
    pages = [
        pattern.name
        for pattern in patterns()
        if pattern.name in PAGES.keys() - PAGE_MODELS.keys()
        and any(map(is_id, pattern.pattern.converters))
    ]
    assert models + pages == [], "The guide in accounts.workspaces.console says how to add one."


def test_every_model_is_guarded_by_a_workspace_or_kept_for_operators():
    guarded = (WorkspaceAdmin, OperatorAdmin)
    assert [each for each in admin.site._registry.values() if not isinstance(each, guarded)] == []


@pytest.mark.parametrize("role", RANKS[2:])
def test_a_role_opens_its_own_pages_and_no_others(role, console_as, ours):
    client = patient(console_as(role))
    found = []
    for stop in stops(ours):
        response = client.get(stop.url)
        secret = "" if role == stop.role == "operator" else "theirmark"
        found += [(stop.url, fault) for fault in faults(response, secret=secret)]
        if RANKS.index(role) < RANKS.index(stop.role):
            if {response.status_code, client.post(stop.url).status_code} != {403}:
                found.append((stop.url, "is open to too low a role"))
        elif stop.name.endswith(("_changelist", "_change")) and response.status_code >= 400:
            found.append((stop.url, f"answers {response.status_code}"))
    assert not found, "\n".join(map(" ".join, found))


def test_another_workspaces_owner_finds_nothing(console_as, other_workspace, ours):
    client = patient(console_as("owner", other_workspace))
    found = []
    for stop in stops(ours):
        for send in (client.get, client.post) if stop.of_a_row else (client.get,):
            response = send(stop.url)
            found += [(stop.url, fault) for fault in faults(response, secret="ourmark")]
            if stop.of_a_row and response.status_code not in (403, 404, 405):
                found.append((stop.url, f"answers {response.status_code}"))
    assert not found, "\n".join(map(" ".join, found))


def test_a_stranger_is_sent_to_log_in(client, ours):
    opened = {
        stop.name
        for stop in stops(ours)
        for send in (client.get, client.post)
        if not send(stop.url).get("Location", "").startswith(reverse("admin:login"))
    }
    assert opened == PUBLIC


def variations(client, url):
    changes = client.get(url).context["cl"]
    yield from ("?q=mark", "?q=" + "9" * 30, "?q=%27%22%25", "?p=999")
    yield "?o=" + ".".join(map(str, range(len(changes.list_display))))
    for spec in changes.filter_specs:
        yield from (
            each["query_string"] for each in spec.choices(changes) if "query_string" in each
        )


def test_filters_and_searches_stay_in_the_workspace(console_as, ours):
    client = patient(console_as("operator"))
    assert [
        (url + query, fault)
        for each in admin.site._registry.values()
        for url in [each.list_url()]
        for query in variations(client, url)
        for fault in faults(
            client.get(url + query), secret="theirmark" if isinstance(each, WorkspaceAdmin) else ""
        )
    ] == []


@pytest.mark.parametrize("role", ["viewer", "owner"])
def test_autocompletes_stay_in_the_workspace(role, console_as, ours):
    client = patient(console_as(role))
    # Django answers for any relation that is named, and one for each target is as good as all.
    sources = {
        field.related_model: field
        for model in apps.get_models()
        for field in (*model._meta.fields, *model._meta.many_to_many)
        if field.is_relation and admin.site.is_registered(field.related_model)
    }
    for target, field in sources.items():
        source = field.model._meta
        query = {"app_label": source.app_label, "model_name": source.model_name}
        response = client.get(reverse("admin:autocomplete"), {**query, "field_name": field.name})
        assert list(faults(response)) == [], target
        if RANKS.index(role) < RANKS.index(admin.site.get_model_admin(target).view_role):
            assert response.status_code in (403, 404), target
