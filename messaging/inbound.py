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
from messaging import automatic_replies
from messaging.audience import answers, hearing
from messaging.audience.chats import rights
from messaging.audience.models import Subscription

#: A private message or an edit of one, and whether it was a command about consent. It runs after
#: the command has taken effect, and before any automatic reply is queued. An edit or an outgoing
#: message comes only if the person is known to the account.
message_received: Hook[[Subscription, PrivateMessage, bool], None] = Hook()

#: A receiver may return a few words to show the person.
button_pressed: Hook[[Account, ButtonPressed], str | None] = Hook()

updates_lost: Hook[[Account, UpdatesLost], None] = Hook()

_LONGEST_NOTICE = 200


def take_in(account: Account, update: Update) -> str:
    """Call it in a transaction. Returns the words that answer a button press."""
    match update:
        case PrivateMessage():
            _hear(account, update)
        case BotStopped():
            hearing.block(account, update)
        case ButtonPressed():
            notices = [_press(account, update), *button_pressed(account, update)]
            return next(filter(None, notices), "")[:_LONGEST_NOTICE]
        case ChatChanged() | ChatUpgraded():
            rights.take_in(account, update)
        case UpdatesLost():
            updates_lost(account, update)
    return ""


def _hear(account: Account, update: PrivateMessage) -> None:
    if heard := hearing.message(account, update):
        message_received(heard.subscription, update, heard.was_command)
        if heard.answer:
            automatic_replies.send(heard.subscription, heard.answer)


def _press(account: Account, update: ButtonPressed) -> str:
    heard = hearing.press(account, update) if update.data.startswith(answers.PREFIX) else None
    if heard is None:
        return ""
    if heard.answer and heard.answer.kind == "menu":
        automatic_replies.replace(heard.subscription, update.message_id, heard.answer)
    elif heard.answer:
        automatic_replies.send(heard.subscription, heard.answer)
    return heard.notice
