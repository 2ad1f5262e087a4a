from accounts.workspaces.console import url_of
from accounts.workspaces.rest import keys
from accounts.workspaces.rest.models import ApiKey

LIST = "/admin/rest/apikey/"


def test_an_owner_makes_a_key_sees_its_secret_once_and_revokes_it(console):
    made = console.post(f"{LIST}new/", {"name": "Shop", "scopes": ["events:read"]})
    key, secret = ApiKey.objects.get(), made.context["secret"]

    assert secret in made.text
    assert keys.is_valid(secret)
    assert "Shop" in console.get(LIST).text
    assert "events:read" in console.get(url_of(key)).text
    assert secret not in console.get(url_of(key)).text
    console.post(url_of(key, "revoke"))
    assert not keys.is_valid(secret)


def test_an_editor_cannot_make_a_key(console_as):
    response = console_as("editor").post(f"{LIST}new/", {"name": "Shop", "scopes": ["*"]})
    assert response.status_code == 403


def test_only_an_operator_raises_a_keys_rate(api, console_as):
    for role, rate in ("owner", None), ("operator", 60_000):
        console_as(role).post(url_of(api.key, "set_rate"), {"rate_per_minute": 60_000})
        assert ApiKey.objects.get().rate_per_minute == rate
