"""Sign-up links: those for anyone, which tag their source, and personal ones that work once."""

import hashlib
import io
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

import segno
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Account
from accounts.workspaces import events
from accounts.workspaces.actors import Actor
from accounts.workspaces.errors import Conflict, Refusal
from messaging.audience import commands, values
from messaging.audience import tags as tagging
from messaging.audience import topics as choosing
from messaging.audience.models import Contact, SignupLink, SourceLink, Subscription, Topic

USUAL_LIFE = timedelta(days=1)
LONGEST_LIFE = timedelta(days=90)
SOURCE_TAG = "source:"

_PERSONAL = "u-"
_TOKEN_BYTES = 24
_TOKEN_LENGTH = len(_PERSONAL) + _TOKEN_BYTES * 4 // 3
# Anyone can make up a payload, and must not be able to use up a contact's tags.
_MOST_SOURCES = 20


def qr_code(address: str, kind: Literal["svg", "png"]) -> bytes:
    image = io.BytesIO()
    segno.make_qr(address, error="m").save(image, kind=kind, scale=12, light="white")
    return image.getvalue()


@transaction.atomic
def publish(
    account: Account,
    source: str,
    *,
    tags: Iterable[str] = (),
    topics: Iterable[Topic] = (),
    wording: str = "",
    by: Actor,
) -> SourceLink:
    _require_bot(account)
    if not commands.PAYLOAD.fullmatch(source) or _is_personal(source):
        raise Refusal(_("Use up to 64 letters, digits, _ and -, without spaces."), field="source")
    details = {"tags": tagging.parse_all(tags), "wording": values.text(wording, "wording")}
    link, new = SourceLink.objects.get_or_create(
        workspace_id=account.workspace_id, account=account, source=source, defaults=details
    )
    if not new:
        raise Conflict(_("This bot has such a link already."), code="exists", field="source")
    link.topics.set(topics)
    events.record("sourcelink.created", link, by=by, source=source)
    return link


@transaction.atomic
def issue(
    account: Account,
    *,
    external_id: str = "",
    tags: Iterable[str] = (),
    topics: Iterable[Topic] = (),
    wording: str = "",
    expires_at: datetime | None = None,
) -> tuple[SignupLink, str]:
    """A personal link, and its address, which cannot be had again."""
    _require_bot(account)
    now = timezone.now()
    if expires_at and not now < expires_at <= now + LONGEST_LIFE:
        detail = _("Give a time within the next %(days)d days.") % {"days": LONGEST_LIFE.days}
        raise Refusal(detail, field="expires_at")
    token = _PERSONAL + secrets.token_urlsafe(_TOKEN_BYTES)
    link = SignupLink.objects.create(
        workspace_id=account.workspace_id,
        account=account,
        digest=_digest(token),
        external_id=values.text(external_id, "external_id", longest=200),
        tags=tagging.parse_all(tags),
        wording=values.text(wording, "wording"),
        expires_at=expires_at or now + USUAL_LIFE,
    )
    link.topics.set(topics)
    return link, link.address(token)


@transaction.atomic
def withdraw(link: SourceLink | SignupLink, *, by: Actor) -> None:
    events.record(f"{link._meta.model_name}.deleted", link, by=by)
    link.delete()


def _require_bot(account: Account) -> None:
    if not account.is_bot:
        detail = _("Only bots have sign-up links. People join a user account by its keyword.")
        raise Refusal(detail, code="not_a_bot", field="account")
    if not account.username:
        detail = _("This bot has not connected yet, so its username is unknown.")
        raise Conflict(detail, code="not_connected", field="account")


def _is_personal(payload: str) -> bool:
    return payload.startswith(_PERSONAL) and len(payload) == _TOKEN_LENGTH


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


@dataclass(frozen=True)
class Arrival:
    """What a /start's payload stands for."""

    source: str = ""
    link: SourceLink | SignupLink | None = None
    tag: str = ""  # of its source, if the contact lacks it
    expired: bool = False

    @property
    def is_news(self) -> bool:
        return bool(self.tag) or isinstance(self.link, SignupLink)


def arrive(subscription: Subscription, payload: str, at: datetime) -> Arrival:
    """A personal link is locked, so that only one of two people who race for it gets it."""
    if not payload:
        return Arrival()
    account, contact = subscription.account, subscription.contact
    if not _is_personal(payload):
        tag = SOURCE_TAG + payload.lower()
        sources = sum(each.startswith(SOURCE_TAG) for each in contact.tags)
        wanted = tag not in contact.tags and sources < _MOST_SOURCES
        published = SourceLink.objects.filter(account=account, source=payload).first()
        return Arrival(payload, published, tag if wanted else "")
    personal = SignupLink.objects.select_for_update().filter(account=account)
    link = personal.filter(digest=_digest(payload)).first()
    if link is not None and link.used_at is None and at < link.expires_at:
        return Arrival(f"signup-links/{link.pk}", link)
    return Arrival(expired=link is None or link.contact_id != contact.pk)


def identify(contact: Contact, arrival: Arrival) -> None:
    """Spend a personal link. The customer's id moves here from any contact that had it."""
    link = arrival.link
    if not isinstance(link, SignupLink):
        return
    link.used_at, link.contact = timezone.now(), contact
    link.save(update_fields=["used_at", "contact"])
    if link.external_id and link.external_id != contact.external_id:
        Contact.objects.filter(external_id=link.external_id).update(external_id="")
        contact.external_id = link.external_id
        contact.save(update_fields=["external_id"])
    ids = {"telegram_id": contact.telegram_id, "external_id": contact.external_id}
    about: dict[str, Any] = {"account": link.account_id, "link": link.pk, **ids}
    events.record("contact.linked", contact, contact_id=contact.pk, **about)


def grant(contact: Contact, arrival: Arrival) -> None:
    """Give a subscriber the link's tags and topics."""
    link = arrival.link
    wanted = [*filter(None, [arrival.tag]), *(link.tags if link else ())]
    new = [tag for tag in dict.fromkeys(wanted) if tag not in contact.tags]
    # Having no room for a tag must not lose the sign-up.
    tagging.change_locked(contact, add=new[: max(0, tagging.MOST - len(contact.tags))])
    for topic in link.topics.order_by("pk") if link else ():
        choosing.join(contact, topic, own=True)
