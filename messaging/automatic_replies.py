"""Sends what an account says by itself about consent. It uses no quota."""

from contextlib import suppress
from dataclasses import replace as with_changes

from django.utils import timezone

from accounts.workspaces.errors import Conflict
from messaging import mailings, singles, waking
from messaging.audience.answers import Answer
from messaging.audience.models import Subscription
from messaging.content import Message
from messaging.models import Delivery, Mailing


def send(subscription: Subscription, answer: Answer) -> None:
    message, variables = _message(answer)
    # A receiver of the same update may have ended the permission. The update itself still counts.
    with suppress(Conflict):
        singles.send(
            subscription.account,
            subscription.contact,
            message,
            purpose=Mailing.Purpose.REPLY,
            variables=variables,
            confirms_stop=answer.kind == "stopped",
            reference=_reference(answer),
            free=True,
        )


def replace(subscription: Subscription, message_id: int, answer: Answer) -> None:
    """Edit an earlier answer of the same kind. Any other message is left as it is."""
    theirs = subscription.contact.deliveries.filter(account=subscription.account)
    earlier = theirs.filter(message_ids=[message_id], mailing__reference=_reference(answer))
    if (original := earlier.first()) is None:
        return
    # Edits have no order among themselves, so one that still waits could undo this one.
    for waiting in Mailing.objects.filter(parent=original.mailing_id, finished_at=None):
        mailings.cancel(waiting)
    mailing = Mailing.objects.create(
        workspace_id=original.workspace_id,
        action=Mailing.Action.EDIT,
        purpose=Mailing.Purpose.REPLY,
        lane=Mailing.Lane.URGENT,
        parent_id=original.mailing_id,
        expanded=True,
    )
    message, variables = _message(answer)
    mailing.deliveries.create(
        workspace_id=original.workspace_id,
        destination=subscription.contact,
        account=subscription.account,
        content=mailings.add_content(mailing, message, variables=variables),
        original=original,
        message_ids=original.message_ids,
        stream=mailing.stream,
        due_at=timezone.now(),
        status=Delivery.Status.QUEUED,
    )
    waking.wake(subscription.account_id)


def _reference(answer: Answer) -> str:
    return f"automatic:{answer.kind}"


def _message(answer: Answer) -> tuple[Message, dict[str, str]]:
    variables: dict[str, str] = {}

    def literal(text: str) -> str:
        """A name may look like Liquid. As a variable's value it stays text."""
        if "{" not in text:
            return text
        name = f"text_{len(variables)}"
        variables[name] = text
        return f"{{{{ {name} }}}}"

    buttons = tuple(
        tuple(with_changes(button, text=literal(button.text)) for button in row)
        for row in answer.buttons
    )
    return Message(literal(answer.text), buttons=buttons), variables
