import pytest
from django.db import connection


@pytest.fixture
def in_the_sandbox(database, settings):
    settings.SANDBOX_PORT = 1


def test_metrics_are_open_on_loopback_in_the_sandbox(client, in_the_sandbox):
    response = client.get("/metrics", headers={"Host": "127.0.0.1:8000"})
    assert "pregon_messages_sent_total 0.0" in response.text


@pytest.mark.parametrize(
    ("request_with", "configured"),
    [
        ({"REMOTE_ADDR": "192.0.2.7"}, {}),
        ({"HTTP_X_FORWARDED_FOR": "127.0.0.1"}, {}),
        ({"HTTP_HOST": "pregon.test"}, {}),
        ({}, {"PROXY_COUNT": 1}),
        ({}, {"BASE_URL": "https://pregon.test"}),
        ({}, {"SANDBOX_PORT": 0}),
        ({"HTTP_AUTHORIZATION": "Bearer "}, {"SANDBOX_PORT": 0}),
        ({"HTTP_AUTHORIZATION": "Bearer año"}, {"SANDBOX_PORT": 0, "METRICS_TOKEN": "right"}),
    ],
)
def test_anywhere_else_they_need_the_token(
    client, in_the_sandbox, settings, request_with, configured
):
    for name, value in configured.items():
        setattr(settings, name, value)
    assert client.get("/metrics", **request_with).status_code == 401


def test_with_postgresql_down_the_probes_say_so(client, scrape, dead_port, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(connection.settings_dict, "PORT", dead_port)
        ready, found = client.get("/readyz"), scrape()
        assert client.get("/healthz").status_code == 200
    assert (ready.status_code, ready.json()) == (503, {"database": "unreachable", "redis": "ok"})
    assert found("pregon_server_up", server="database") == 0
    assert found.values("pregon_messages_sent_total") == []


def test_with_redis_down_the_other_metrics_still_come(client, scrape, redis_down):
    assert client.get("/readyz").json() == {"database": "ok", "redis": "unreachable"}
    found = scrape()
    assert found("pregon_server_up", server="redis") == found("pregon_messages_sent_total") == 0
