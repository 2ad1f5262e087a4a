import re
import socket
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from pytest_socket import SocketConnectBlockedError

from config.settings import env
from config.settings.__main__ import page

CHECKOUT = Path(__file__).resolve().parents[2]


def test_the_settings_page_lists_what_the_code_reads():
    assert (CHECKOUT / "docs" / "settings.md").read_text() == page()


def test_a_bad_value_names_its_variable(monkeypatch):
    monkeypatch.setattr(env, "VARIABLES", [])
    monkeypatch.setenv("PREGON_EXAMPLE", "soon")

    with pytest.raises(ImproperlyConfigured, match=r"PREGON_EXAMPLE must be a number.*'soon'"):
        env.number("PREGON_EXAMPLE", 1, "")


def test_every_model_change_has_its_migration(database):
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)


def test_the_readme_lists_every_page_and_no_link_is_broken():
    pages = sorted((CHECKOUT / "docs").glob("*.md"))
    readme = CHECKOUT / "README.md"
    assert [each.name for each in pages if f"(docs/{each.name}" not in readme.read_text()] == []
    links = [
        (source.name, target)
        for source in (readme, *pages)
        for target in re.findall(r"\]\(([\w./-]+\.\w+)(?:#[\w-]*)?\)", source.read_text())
        if not (source.parent / target).exists()
    ]
    assert links == []


@pytest.mark.filterwarnings("ignore:A test tried to use socket")
def test_tests_may_connect_to_the_listed_loopback_addresses_only():
    # Our own server stands in for the outside, so that a broken guard reaches nothing else.
    with socket.create_server(("127.0.0.2", 0)) as unlisted, socket.socket() as client:
        address = unlisted.getsockname()
        with pytest.raises(SocketConnectBlockedError):
            client.connect(address)
