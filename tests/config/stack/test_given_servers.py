import secrets
from urllib.parse import urlsplit

import psycopg
import pytest

from config.stack.errors import StackError
from config.stack.given_servers import check_redis, claim_database
from config.stack.ports import Ports
from tests.support.servers import ensure


@pytest.fixture
def url():
    """Of an empty database."""
    server, name = ensure()["DATABASE_URL"], f"given_{secrets.token_hex(4)}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield urlsplit(server)._replace(path=f"/{name}").geturl()
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def _add_an_account(url):
    with psycopg.connect(url) as connection:
        connection.execute("CREATE TABLE accounts_account AS SELECT 1 AS id")


def test_the_sandboxs_database_is_refused_to_live_data(url):
    claim_database(url, sandbox=True)
    _add_an_account(url)
    claim_database(url, sandbox=True)
    with pytest.raises(StackError, match="names the sandbox's database"):
        claim_database(url, sandbox=False)


def test_a_live_database_is_refused_to_the_sandbox(url):
    _add_an_account(url)
    with pytest.raises(StackError, match="names a live database"):
        claim_database(url, sandbox=True)
    claim_database(url, sandbox=False)


@pytest.mark.parametrize("tail", ["%zz@127.0.0.1:{port}/x", "@127.0.0.1:{port}/x"])
def test_a_database_url_that_does_not_work_is_named_without_its_password(tail):
    with Ports() as ports, pytest.raises(StackError, match="DATABASE_URL does not work") as error:
        claim_database("postgresql://me:hunter2" + tail.format(port=ports.claim()), sandbox=False)
    assert "hunter2" not in str(error.value)


def test_a_redis_url_that_does_not_work_is_named():
    check_redis(ensure()["REDIS_URL"])
    with pytest.raises(StackError, match="REDIS_URL does not work"):
        check_redis("127.0.0.1")
