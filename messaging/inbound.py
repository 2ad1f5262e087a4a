"""Applies what Telegram told an account. It runs in the transaction that stores the cursor."""

from accounts.models import Account
from accounts.mtproto.updates import (
    BotStopped,
    ButtonPressed,
    ChatChanged,
    ChatUpgraded,
    PrivateMessage,
    Update,
    UpdatesLost,
)
from accounts.workspaces.hooks import Hook
from messaging import singles
from messaging.audience import consent
from messaging.audience.chats import rights
from messaging.audience.models import Contact, Subscription
from messaging.content import Message
from messaging.models import Mailing

#: A private message or an edit of one, and whether it was a command about consent. It runs before
#: any automatic reply is queued.
message_received: Hook[[Subscription, PrivateMessage, bool], None] = Hook()

#: A receiver may return a few words to show the person.
button_pressed: Hook[[Account, ButtonPressed], str | None] = Hook()

updates_lost: Hook[[Account, UpdatesLost], None] = Hook()


def take_in(account: Account, update: Update) -> str:
    """Returns the words that answer a button press."""
    match update:
        case PrivateMessage():
            _hear(account, update)
        case BotStopped(stopped=True):
            blocking = account.subscriptions.filter(contact__telegram_id=update.person_id)
            if subscription := blocking.exclude(status=consent.Status.BLOCKED).first():
                consent.change(
                    subscription, consent.Status.BLOCKED, consent.Method.UPDATE, at=update.at
                )
        case ButtonPressed():
            return next(filter(None, button_pressed(account, update)), "")
        case ChatChanged() | ChatUpgraded():
            rights.take_in(account, update)
        case UpdatesLost():
            updates_lost(account, update)
    return ""


def _hear(account: Account, message: PrivateMessage) -> None:
    person = message.person
    contact, _ = Contact.objects.update_or_create(
        workspace_id=account.workspace_id,
        telegram_id=person.id,
        defaults={"first_name": person.first_name, "last_active_at": message.at},
    )
    subscription, _ = Subscription.objects.update_or_create(
        workspace_id=account.workspace_id,
        account=account,
        contact=contact,
        defaults={"access_hash": person.access_hash, "may_reply": not message.outgoing},
    )
    command = message.text.partition(" ")[0]
    message_received(subscription, message, command in ("/start", "/stop"))
    if command == "/start":
        consent.change(subscription, consent.Status.SUBSCRIBED, consent.Method.START)
    elif command == "/stop":
        consent.change(subscription, consent.Status.STOPPED, consent.Method.KEYWORD)
        farewell = Message.from_json({"text": "You will get no more messages."})
        singles.send(
            account, contact, farewell, purpose=Mailing.Purpose.REPLY, confirms_stop=True, free=True
        )
