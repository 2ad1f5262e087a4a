import pytest

from messaging.audience.chats.models import Chat


@pytest.fixture
def join(sandbox, workers):
    """A chat that these accounts administer, once they have heard of it."""

    def join(kind, *accounts, **fields):
        telegram_id = sandbox.add_chat(kind, [each.telegram_id for each in accounts], **fields)
        found = Chat.objects.filter(telegram_id=telegram_id, rights__can_post=True)
        workers.drain(until=lambda: found.count() == len(accounts))
        return found.first()

    return join
