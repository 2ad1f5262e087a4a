"""Walks the whole API by its schema, so a new route is covered as soon as it exists."""

import json
import re
import socket

import pytest
import schemathesis
from django.apps import apps
from django.core.handlers.wsgi import WSGIHandler
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from accounts.workspaces import outbound, sql
from accounts.workspaces.models import Owned
from accounts.workspaces.scoping import within
from messaging.audience.chats.models import Chat
from messaging.models import Delivery
from tests.support.samples import SAMPLES

OURS, THEIRS = 1_000_000, 2_000_000
MARK = "confidential"
OWNED = [model for model in apps.get_models() if issubclass(model, Owned)]
#: How far from the first id a route's row is, where its table also holds rows of another kind.
PLACES = {}


@pytest.fixture(autouse=True)
def _no_host_resolves(monkeypatch):
    def resolve(host, port):
        raise socket.gaierror

    monkeypatch.setattr(outbound, "resolve", resolve)


def furnish(workspace, first_id, mark):
    """Gives the workspace a row of every model, the first of each with the same id."""
    sql.rows(
        "SELECT setval(oid, %(id)s, false) FROM pg_class WHERE relkind = 'S'", {"id": first_id}
    )
    with within(workspace.pk):
        made = {model: make(workspace, mark) for model, make in SAMPLES.items() if model in OWNED}
    PLACES.update(chats=made[Chat].pk - first_id, messages=made[Delivery].pk - first_id)


def rows_of(workspace):
    return {
        model: list(model._base_manager.filter(workspace=workspace).order_by("pk").values())
        for model in OWNED
    }


def operations(schema):
    """Deletions come last, so that the others find their rows."""
    found = [
        (method, path, operation)
        for path, methods in schema["paths"].items()
        for method, operation in methods.items()
    ]
    return sorted(found, key=lambda each: each[0] == "delete")


def at(path, first_id):
    place = PLACES.get(path.split("/")[3], 0)
    return re.sub(r"\{\w+\}", str(first_id + place), path)


def fillings(shape, schema, depth=0):
    """Values of this shape with their id for every number: the least first, then each option."""
    if "$ref" in shape:
        shape = schema["components"]["schemas"][shape["$ref"].rpartition("/")[2]]
    if choices := shape.get("allOf") or shape.get("oneOf"):
        return fillings(choices[0], schema, depth)
    if "enum" in shape:
        return shape["enum"][:1]
    if shape.get("type") == "array":
        return [[each] for each in fillings(shape.get("items", {}), schema, depth)]
    if shape.get("type") != "object" or depth > 3:
        return [{"integer": THEIRS, "boolean": False}.get(shape.get("type"), "text")]
    parts = {
        name: fillings(inner, schema, depth + 1)
        for name, inner in shape.get("properties", {}).items()
    }
    least = {name: parts[name][0] for name in shape.get("required", ())}
    fuller = ({**least, name: value} for name, values in parts.items() for value in values)
    return [least, *(each for each in fuller if each != least and str(THEIRS) in str(each))]


def bodies(operation, schema):
    content = operation.get("requestBody", {}).get("content", {})
    if not content:
        return [(None, "json")]
    media_type, described = next(iter(content.items()))
    form = "multipart" if "multipart" in media_type else "json"
    return [(body, form) for body in fillings(described["schema"], schema)]


def send(api, method, path, operation, body, form):
    if form == "multipart":
        body = {name: json.dumps(v) if isinstance(v, dict) else v for name, v in body.items()}
    if method != "get":
        return [getattr(api, method)(path, body, format=form)]
    numeric = [
        {each["name"]: THEIRS}
        for each in operation.get("parameters", [])
        if each["in"] == "query" and each["schema"].get("type") == "integer"
    ]
    return [api.get(path, query) for query in ({}, *numeric)]


def test_the_walk_has_a_row_behind_every_route(api, workspace):
    furnish(workspace, OURS, "ours")
    paths = [
        path
        for method, path, _operation in operations(api.get("schema/").json())
        if method == "get" and path.endswith("/{id}/") and path.count("{") == 1
    ]
    bare = [path for path in paths if api.get(at(path, OURS)).status_code != 200]

    assert paths
    assert bare == [], "Give each a row with `tests.support.samples.sample`."


def test_no_route_shows_or_touches_another_workspace(api, other_api, workspace, other_workspace):
    furnish(workspace, OURS, "ours")
    furnish(other_workspace, THEIRS, MARK)
    schema = api.get("schema/").json()
    before = rows_of(other_workspace)

    for method, path, operation in operations(schema):
        for body, form in bodies(operation, schema):
            for answer in send(api, method, at(path, OURS), operation, body, form):
                assert MARK.encode() not in b"".join(answer), (method, path, body)
            if "{" in path:
                answer = send(api, method, at(path, THEIRS), operation, body, form)[0]
                assert answer.status_code in (400, 404), (method, path, body)

    assert rows_of(other_workspace) == before
    assert_nothing_points_across(workspace, other_workspace)


def assert_nothing_points_across(workspace, other_workspace):
    for model in OWNED:
        for field in (*model._meta.fields, *model._meta.many_to_many):
            if field.related_model in OWNED:
                ours = model._base_manager.filter(workspace=workspace)
                across = ours.filter(**{f"{field.name}__workspace": other_workspace})
                assert not across.exists(), field


def test_no_generated_request_makes_a_route_fail(api, workspace):
    furnish(workspace, OURS, "ours")
    site = WSGIHandler()

    def with_key(environ, respond):
        return site(environ | {"HTTP_AUTHORIZATION": f"Bearer {api.secret}"}, respond)

    schema = schemathesis.openapi.from_wsgi("/api/v1/schema/", with_key)
    failures = [
        failure
        for method, path, _operation in operations(schema.raw_schema)
        for failure in fuzz(schema[path][method])[:1]
    ]
    assert not failures, "\n".join(failures)


def fuzz(operation):
    failures = []
    modes = (GenerationMode.POSITIVE, GenerationMode.NEGATIVE)

    @settings(
        max_examples=6,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in modes]))
    def run(case):
        case.path_parameters = dict.fromkeys(case.path_parameters or (), OURS)
        answer = case.call()
        if answer.status_code >= 500:
            failures.append(f"{operation.label} {case.query!r} {case.body!r}")
        assert answer.status_code != 401

    run()
    return failures
