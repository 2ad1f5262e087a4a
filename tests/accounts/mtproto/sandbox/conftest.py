import asyncio

import pytest

from tests.accounts.mtproto.sandbox.client import Client


@pytest.fixture
def connect(sandbox, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # kurigram notes errors that it does not know in the working folder
    clients = []
    with asyncio.Runner() as runner:

        def connect(**options):
            clients.append(Client(runner.get_loop().run_until_complete, sandbox, **options))
            return clients[-1]

        yield connect
        for client in clients:
            client.close()


@pytest.fixture
def bot(sandbox, connect):
    return connect().log_in_bot(sandbox.new_bot().token)


@pytest.fixture
def user(sandbox, connect):
    return connect().log_in_user(sandbox, sandbox.new_user().id)


@pytest.fixture
def ann(sandbox, bot):
    """Someone who started the bot long ago."""
    return sandbox.add_people(1, started=bot.id)[0]
