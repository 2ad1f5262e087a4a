"""A customer's one-to-one message: an order update, a code, a reminder."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Account
from accounts.workspaces.errors import Conflict, Refusal
from accounts.workspaces.hooks import Hook
from messaging import composing, reasons, singles
from messaging.audience.models import Contact, Destination, Topic
from messaging.content import Message, Renderer
from messaging.models import Delivery

#: The message JSON of the workspace's template with this id, if there is one.
template_wanted: Hook[[int], Mapping[str, Any] | None] = Hook()


def recipient(*, telegram_id: int | None, external_id: str | None) -> Destination:
    if (telegram_id is None) == (external_id is None):
        raise Refusal(_("Give either telegram_id or external_id."), field="telegram_id")
    if telegram_id is not None:
        found = Destination.objects.filter(telegram_id=telegram_id).first()
    else:
        found = Contact.objects.exclude(external_id="").filter(external_id=external_id).first()
    if found is None:
        reason = "no_rights" if (telegram_id or 0) < 0 else "not_subscribed"
        field = "external_id" if telegram_id is None else "telegram_id"
        raise Conflict(reasons.explain(reason), code=reason, field=field)
    return found


def wording(*, message: Message | None, template: int | None) -> Message:
    if message is not None and template is None:
        return message
    if message is not None or template is None:
        raise Refusal(_("Give either message or template."), code="required", field="message")
    for stored in filter(None, template_wanted(template)):
        return composing.read(stored, field="template")
    detail = _("This workspace has no template with the id %(id)d.") % {"id": template}
    raise Refusal(detail, code="not_found", field="template")


def send(
    account: Account,
    destination: Destination,
    message: Message,
    *,
    variables: Mapping[str, Any] | None = None,
    topic: Topic | None = None,
    expires_at: datetime | None = None,
    reference: str = "",
) -> Delivery:
    """Queue it on the urgent lane. The message must have passed `check`."""
    if expires_at is not None and expires_at <= timezone.now():
        raise Refusal(_("That time has passed."), code="in_the_past", field="expires_at")
    _rehearse(account, destination, message, variables or {})
    return singles.send(
        account,
        destination,
        message,
        variables=variables,
        topic_ids=[topic.pk] if topic else [],
        transactional=bool(topic and topic.transactional),
        expires_at=expires_at,
        reference=reference,
    )


def check(account: Account, message: Message, variables: Mapping[str, Any] | None = None) -> None:
    names = list(variables or {})
    composing.check(message, bot=account.is_bot, premium=account.premium, variables=names)


def _rehearse(
    account: Account, destination: Destination, message: Message, variables: Mapping[str, Any]
) -> None:
    """The recipient is known, so what would be skipped later can be refused now."""
    values = composing.values_of(destination) | dict(variables)
    with composing.refusing():
        Renderer(message, premium=account.premium).render(values, language=destination.language)
