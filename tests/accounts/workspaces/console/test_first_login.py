import io
import json

from django.core.management import call_command


def test_the_user_that_a_new_installation_makes_can_open_the_console(client, database, monkeypatch):
    login = {"username": "admin", "password": "correct horse battery"}
    given = login | {"sandbox": False, "api_key": ""}
    monkeypatch.setattr("sys.stdin", io.StringIO(json.dumps(given)))
    call_command("bootstrap", stdout=io.StringIO())
    assert "Get started" in client.post("/admin/login/?next=/admin/", login, follow=True).text
