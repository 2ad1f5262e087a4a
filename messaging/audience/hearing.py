"""What a person's message, block or button press means for their consent.

Messages and blocks are numbered apart, and a customer may forward them in any order. So Telegram's
time decides, and within one second the order of arrival. A step that a later one has overtaken goes
into the history and changes no status.
"""

from dataclasses import dataclass, replace
from datetime import datetime

from django.utils import timezone

from accounts.models import Account
from accounts.mtproto.updates import BotStopped, ButtonPressed, PrivateMessage
from accounts.mtproto.values import Person
from messaging.audience import answers, consent, menu, people, subscribing
from messaging.audience.answers import Answer
from messaging.audience.commands import Command, Verb
from messaging.audience.consent import Method, Status
from messaging.audience.models import Subscription
from messaging.audience.wording import Wording

_STEPS = {
    Verb.START: (Status.SUBSCRIBED, Method.START),
    Verb.JOIN: (Status.SUBSCRIBED, Method.KEYWORD),
    Verb.STOP: (Status.STOPPED, Method.KEYWORD),
}


@dataclass(frozen=True)
class Heard:
    subscription: Subscription
    was_command: bool = False
    answer: Answer | None = None
    notice: str = ""  # shown over the chat, after a button press


def message(account: Account, update: PrivateMessage) -> Heard | None:
    """None if the message is nobody's that Pregon keeps."""
    if not people.is_somebody(account, update.person):
        return None
    if update.outgoing or update.edited_at:
        known = people.known(account, update.person)
        return Heard(known) if known else None
    wording = Wording.of(account)
    command = wording.read(update.text)
    leaving = command is not None and command.verb is Verb.STOP
    subscription = people.meet(account, update.person, update.at, leaving=leaving)
    if subscription is None:
        return None
    answer = None
    if not _is_overtaken(subscription, update.at, update.message_id):
        answer = _obey(subscription, wording, update, command)
    elif command and command.verb in _STEPS:
        _note_late(subscription, update, command)
    subscription.save()
    return Heard(subscription, command is not None, answer)


def _is_overtaken(subscription: Subscription, at: datetime, message_id: int | None = None) -> bool:
    if subscription.acted_at is None:
        return False
    last = subscription.acted_at.replace(microsecond=0)
    if at.replace(microsecond=0) == last and message_id and subscription.acted_message_id:
        return message_id < subscription.acted_message_id
    return at < last


def _note_late(subscription: Subscription, update: PrivateMessage, command: Command) -> None:
    status, method = _STEPS[command.verb]
    if status == subscription.status == Status.SUBSCRIBED:
        subscribing.credit(subscription, _request(update, command))
    else:
        proof = {"at": update.at, "source": command.source, "message_id": update.message_id}
        consent.note(subscription, status, method, **proof)


def _request(update: PrivateMessage, command: Command) -> subscribing.Request:
    request = subscribing.Request(_STEPS[command.verb][1], update.at, update.message_id)
    if command.verb is Verb.START:
        return replace(request, payload=command.source)
    return replace(request, keyword=command.source)


def _obey(
    subscription: Subscription, wording: Wording, update: PrivateMessage, command: Command | None
) -> Answer | None:
    if command and command.verb is Verb.STOP:
        return _stop(subscription, wording, update, command)
    subscription.heard_at = max(update.at, subscription.heard_at or update.at)
    if command and command.verb in _STEPS:
        return _start(subscription, wording, update, command)
    _open_replies(subscription, update.at)
    if command and answers.is_due(subscription, "menu", update.at):
        return answers.give(subscription, menu.show(subscription, wording), update.at)
    return None


def _open_replies(subscription: Subscription, at: datetime) -> None:
    """Whoever writes is not blocking the account, though they have not subscribed again."""
    if subscription.status in (Status.BLOCKED, Status.DELETED):
        acted = subscription.acted_at, subscription.acted_message_id
        consent.change(subscription, Status.STOPPED, Method.MESSAGE, at=at)
        subscription.acted_at, subscription.acted_message_id = acted
    subscription.may_reply = True


def _start(
    subscription: Subscription, wording: Wording, update: PrivateMessage, command: Command
) -> Answer | None:
    request = _request(update, command)
    subscription.acted_at, subscription.acted_message_id = update.at, update.message_id
    asks = wording.replies.confirm_by_button and not subscription.account.send_only
    if asks and subscription.status != Status.SUBSCRIBED:
        _open_replies(subscription, update.at)
        return subscribing.ask(subscription, wording, request)
    subscription.may_reply = True
    return subscribing.subscribe(subscription, wording, request)


def _stop(
    subscription: Subscription, wording: Wording, update: PrivateMessage, command: Command
) -> Answer | None:
    subscription.acted_at, subscription.acted_message_id = update.at, update.message_id
    repeated = subscription.status == Status.STOPPED and not subscription.may_reply
    if repeated and not answers.is_due(subscription, "stopped", update.at):
        return None
    farewell = Answer("stopped", answers.words(subscription, wording, "stopped"))
    answer = answers.give(subscription, farewell, update.at)
    (consent.note if repeated else consent.change)(
        subscription,
        Status.STOPPED,
        Method.KEYWORD,
        at=update.at,
        source=command.source,
        wording=answer.text if answer else "",
        message_id=update.message_id,
    )
    subscription.may_reply = _wrote_after(subscription, update.at)
    return answer


def _wrote_after(subscription: Subscription, at: datetime) -> bool:
    return subscription.heard_at is not None and subscription.heard_at > at


def block(account: Account, update: BotStopped) -> None:
    """Unblocking changes nothing: only a /start subscribes again."""
    person = Person(update.person_id)
    subscription = people.meet(account, person, update.at, leaving=True) if update.stopped else None
    if subscription is None:
        return
    if _is_overtaken(subscription, update.at):
        consent.note(subscription, Status.BLOCKED, Method.UPDATE, at=update.at)
        return
    if subscription.status != Status.BLOCKED:
        consent.change(subscription, Status.BLOCKED, Method.UPDATE, at=update.at)
    subscription.acted_at, subscription.acted_message_id = update.at, None
    if subscription.heard_at and _wrote_after(subscription, update.at):
        _open_replies(subscription, subscription.heard_at)
    subscription.save()


def press(account: Account, update: ButtonPressed) -> Heard | None:
    """For a button whose data begins with `answers.PREFIX`."""
    if update.chat_id != update.person.id or people.known(account, update.person) is None:
        return None
    subscription = people.meet(account, update.person, timezone.now())
    if subscription is None:
        return None
    wording = Wording.of(account)
    if update.data == subscribing.CONFIRM:
        answer = subscribing.confirm(subscription, wording)
        state = "confirmed" if subscription.status == Status.SUBSCRIBED else "stopped"
        return Heard(subscription, True, answer, answers.words(subscription, wording, state))
    notice, changed = menu.press(subscription.contact, update.data)
    return Heard(subscription, True, menu.show(subscription, wording) if changed else None, notice)
