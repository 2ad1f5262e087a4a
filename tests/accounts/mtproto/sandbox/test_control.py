import contextlib
import http.client
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.sandbox import SandboxError

CHAT = {"id": -5, "kind": "group", "title": "Friends"}


@pytest.mark.parametrize(
    ("route", "body", "status", "detail"),
    [
        ("POST /nowhere", {}, 404, "no route POST /nowhere"),
        ("POST /people", [], 400, "the body must be a JSON object"),
        ("POST /people", {"people": [{"id": 1}]}, 400, "people[0].first_name is required"),
        ("POST /people", {"people": [{"id": "1", "first_name": ""}]}, 400, "people[0].id must"),
        ("POST /people", {"people": [{"id": 1, "first_name": "\ud800"}]}, 400, "valid text"),
        ("POST /people", {"people": [{"id": 1, "first_name": ""}], "started": 5}, 404, "id 5"),
        ("POST /chats", CHAT | {"kind": "channel"}, 400, "must be below -1000000000000"),
        ("POST /chats", CHAT | {"rights": {"7": []}}, 400, "not among the admins"),
        ("POST /chats/-5/upgrade", {"new_id": -6}, 404, "no chat has the id -5"),
        ("PUT /settings", {"latency": 5}, 400, "latency is not known; use latency_ms"),
        ("PUT /settings", {"latency_ms": float("nan")}, 400, "latency_ms must be a number"),
        ("GET /messages", None, 400, "from is required"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(sandbox, route, body, status, detail):
    with pytest.raises(SandboxError) as caught:
        sandbox.call(*route.split(), body)

    assert caught.value.status == status
    assert detail in caught.value.detail
    assert sandbox.call("GET", "/people") == {"people": []}


@pytest.mark.parametrize(
    ("headers", "body", "status"),
    [
        ({}, b"{not json", 400),
        ({}, b"[" * 100_000, 400),
        ({"Content-Length": str(2**30)}, None, 413),
        ({"Origin": "https://example.org"}, b"{}", 403),
        ({"Host": "example.org"}, b"{}", 403),
    ],
    ids=["broken", "deep", "huge", "from a page", "by another name"],
)
def test_a_request_that_is_unfit_to_read_is_refused(sandbox, headers, body, status):
    address = sandbox.url.removeprefix("http://")
    with contextlib.closing(http.client.HTTPConnection(address, timeout=20)) as connection:
        connection.request("POST", "/bots", body, headers)
        with connection.getresponse() as response:
            assert (response.status, list(json.load(response))) == (status, ["detail"])
    assert sandbox.call("GET", "/stats")["accounts"] == {}


def test_no_field_of_any_type_makes_a_route_fail(sandbox):
    bot = sandbox.new_bot().id
    sandbox.add_chat(**CHAT, admins=[bot])
    routes = [
        ("POST", "/say", {"from": [1], "to": bot, "text": "Hi", "chat": None, "edit": None}),
        ("POST", "/say-as", {"account": bot, "to": 1, "text": "Hi", "media": None}),
        ("POST", "/faults", {"account": bot, "error": "INTERNAL", "times": 1, "drop": None}),
        ("PATCH", "/chats/-5", {"admins": [bot], "rights": {}, "topics": [], "title": "A"}),
    ]
    scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
    values = scalars | st.lists(scalars, max_size=2) | st.dictionaries(st.text(max_size=2), scalars)

    @settings(
        derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck)
    )
    @given(st.sampled_from(routes), st.data())
    def check(route, data):
        verb, path, body = route
        status = 200
        try:
            sandbox.call(
                verb, path, body | {data.draw(st.sampled_from(list(body))): data.draw(values)}
            )
        except SandboxError as error:
            status = error.status
        assert status in (200, 400, 404)

    check()


def test_people_are_listed_in_pages_with_their_standing(sandbox):
    bot = sandbox.new_bot().id
    sandbox.add_people([1, 2, 3], started=bot)
    sandbox.add_people([4])
    sandbox.block(3, bot)

    page = sandbox.call("GET", f"/people?account={bot}&after=1&limit=5")["people"]
    assert [(person["id"], person["blocked"]) for person in page] == [(2, False), (3, True)]
    assert len(sandbox.call("GET", "/people")["people"]) == 4


def test_posting_a_chat_again_changes_it_unless_its_kind_differs(sandbox):
    sandbox.call("POST", "/chats", CHAT)

    assert sandbox.call("POST", "/chats", CHAT | {"admins": [7]})["admins"] == [7]
    with pytest.raises(SandboxError, match="exists already, as a group"):
        sandbox.call("POST", "/chats", CHAT | {"kind": "channel"})


def test_a_reset_forgets_everything_but_never_reuses_an_id(sandbox):
    first = sandbox.new_bot()
    sandbox.settings(latency_ms=50)
    sandbox.reset()

    assert sandbox.new_bot().id > first.id
    assert sandbox.settings()["latency_ms"] == 0
    with pytest.raises(SandboxError, match="404"):
        sandbox.account(first.id)
