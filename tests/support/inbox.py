"""Conversations for the inbox's tests, and for those that walk every route and page."""

from accounts.models import Account
from messaging.inbox.models import Conversation
from tests.support.audience import Visitor
from tests.support.samples import sample


def conversation_of(visitor):
    return Conversation.objects.get(account=visitor.account, contact=visitor.contact)


@sample(Conversation)
def conversation(workspace, mark):
    account = Account.objects.create(workspace=workspace, kind="bot", name=mark)
    return conversation_of(Visitor(account, 8_000_000_077, first_name=mark).say(mark))
