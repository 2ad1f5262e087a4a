import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from accounts.workspaces.errors import Conflict
from accounts.workspaces.models import Alert
from tests.support.api import problem

pytestmark = pytest.mark.usefixtures("notes")


def send(api, body, **options):
    return api.generic("POST", "notes/", body, "application/json", **options)


def note(api, **more):
    return send(api, json.dumps({"message": "Hi", **more}))


@pytest.mark.parametrize("path", ["nothing/", "keys", "keys/abc/", "/api/v2/keys/"])
def test_an_unknown_route_is_a_problem_document(api, path):
    assert problem(api.post(path), 404) == ("", "unknown_route")


@pytest.mark.parametrize("number", ["0", str(2**63), "9" * 5000], ids=["0", "wide", "endless"])
def test_an_absurd_id_is_not_found(api, number):
    assert problem(api.get(f"notes/{number}/"), 404) == ("", "not_found")


def test_a_wrong_method_or_media_type_is_named(api):
    refused = api.put("keys/")

    assert problem(refused, 405) == ("", "method_not_allowed")
    assert "POST" in refused["Allow"]
    form = api.post("keys/", "name=x", content_type="application/x-www-form-urlencoded")
    assert problem(form, 415) == ("", "unsupported_media_type")


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b'{"message": ', "invalid_json"),
        (b'{"message": "\xff"}', "invalid_json"),
        (b'{"extra": NaN}', "invalid_json"),
        (b'{"extra": 1e999}', "invalid_json"),
        pytest.param(b"9" * 5000, "invalid_json", id="endless number"),
        pytest.param(b"[" * 100 + b"]" * 100, "too_deep", id="deep"),
        pytest.param(b"[" * 100_000, "too_deep", id="bottomless"),
        (b"[]", "invalid"),
        (b"null", "null"),
    ],
)
def test_a_body_that_cannot_be_read_is_refused(api, body, code):
    assert problem(send(api, body)) == ("", code)


def test_a_byte_order_mark_is_no_obstacle(api):
    assert send(api, b'\xef\xbb\xbf{"message": "Hi"}').status_code == 201


def test_a_body_past_the_limit_is_refused_unread(api):
    upload = {"message": "Hi", "file": SimpleUploadedFile("a", b"x" * 2**20)}

    assert problem(send(api, b"{}", CONTENT_LENGTH=str(11 * 2**20)), 413) == ("", "too_large")
    assert problem(api.post("notes/", upload, format="multipart"), 413) == ("", "too_large")
    assert problem(send(api, b"", HTTP_TRANSFER_ENCODING="chunked"), 411)[1] == "length_required"


@pytest.mark.parametrize(
    ("more", "field", "code"),
    [
        ({"message": ""}, "message", "blank"),
        ({"message": "a\x00"}, "message", "nul_character"),
        ({"extra": {"a": [1, "\ud83d"]}}, "extra.a.1", "lone_surrogate"),
        ({"extra": {"\x00": 1}}, "extra", "nul_character"),
        ({"audience": {"topic": 1}}, "audience.topic", "unknown_field"),
        (
            {"audience": {"telegram_ids": [1, True]}},
            "audience.telegram_ids.1",
            "invalid_telegram_id",
        ),
        ({"audience": {"telegram_ids": [1] * 100_001}}, "audience.telegram_ids", "max_length"),
        ({"audience": {"notes": "1"}}, "audience.notes", "not_a_list"),
        ({"audience": {"notes": [1] * 1001}}, "audience.notes", "max_length"),
        ({"parent": 2**70}, "parent", "invalid_id"),
        ({"parent": True}, "parent", "invalid_id"),
    ],
)
def test_an_error_names_its_field_and_cause(api, more, field, code):
    response = note(api, **more)

    assert problem(response) == (field, code)
    assert response.json()["detail"].startswith(f"{field}: ")


def test_a_mistyped_field_gets_a_suggestion(api):
    assert "Did you mean telegram_id?" in note(api, telegramid=1).json()["detail"]


def test_json_inside_a_form_is_checked_too(api):
    response = api.post("notes/", {"message": "Hi", "extra": '["\\u0000"]'}, format="multipart")
    assert problem(response) == ("extra.0", "nul_character")


@pytest.mark.parametrize("value", [0, True, 5.12346e9, 2**52, "12a", "@ann", [1]])
def test_what_is_not_a_telegram_id_is_refused(api, value):
    assert problem(note(api, telegram_id=value)) == ("telegram_id", "invalid_telegram_id")


@pytest.mark.parametrize("value", [8000000001, -1002500000001, "8000000001"])
def test_wide_telegram_ids_are_kept_whole(api, value):
    assert note(api, telegram_id=value).json()["telegram_id"] == int(value)


def test_another_workspaces_id_in_a_body_is_named_as_missing(api, other_api):
    own, theirs = note(api).json()["id"], note(other_api).json()["id"]
    response = note(api, audience={"notes": [own, theirs]})

    assert problem(response) == ("audience.notes", "not_found")
    assert f"no alert with the id {theirs}" in response.json()["detail"]
    assert problem(note(api, parent=theirs)) == ("parent", "not_found")
    assert note(api, parent=own, audience={"notes": [own]}).status_code == 201


@pytest.mark.parametrize(
    "query",
    ["id=x", "id=1.5", f"id={2**70}", "id=%00", "page_size=0", "page_size=1001", "cursor=x"],
)
def test_a_bad_filter_is_refused(api, query):
    assert problem(api.get(f"notes/?{query}"))[0] == query.partition("=")[0]


def test_pages_neither_skip_nor_repeat_rows_that_tie(api):
    a, b, c, d, e = (note(api, message=text).json()["id"] for text in "xyxyx")
    assert [row["id"] for row in api.every("notes/?page_size=1")] == [b, d, a, c, e]


@pytest.mark.parametrize(
    ("error", "status", "code"),
    [
        (Conflict("Not now.", code="busy"), 409, "busy"),
        (OperationalError("inner words"), 503, "unavailable"),
        (KeyError("inner words"), 500, "server_error"),
    ],
)
def test_a_request_that_fails_leaves_nothing(api, notes, error, status, code):
    def fail(_view):
        raise error

    notes.meanwhile = fail
    api.raise_request_exception = False
    response = note(api)

    assert problem(response, status) == ("", code)
    assert b"inner words" not in response.content
    assert not Alert.objects.exists()


def test_a_download_streams_in_its_keys_scope(api, other_api):
    note(api)
    assert b"".join(other_api.get("notes/export/", HTTP_ACCEPT="text/csv")) == b"00"


_NAMES = st.sampled_from(["message", "telegram_id", "telegram_ids", "parent", "audience", "notes"])
_SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters())
_VALUES = st.recursive(
    _SCALARS, lambda inner: st.lists(inner) | st.dictionaries(_NAMES, inner), max_leaves=8
)


@settings(
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.dictionaries(_NAMES, _VALUES))
def test_any_json_is_taken_or_refused_with_a_reason(api, more):
    response = note(api, **more)
    assert response.status_code == 201 or problem(response)[1]
