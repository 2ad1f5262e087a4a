"""A contact's tags. They are stored in lower case, so `VIP` and `vip` are one tag."""

from collections.abc import Iterable

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.workspaces import events
from accounts.workspaces.actors import SYSTEM, Actor
from accounts.workspaces.errors import Conflict
from accounts.workspaces.hooks import Hook
from messaging.audience import values
from messaging.audience.models import Contact

LONGEST = 100
MOST = 200

#: A contact got a tag that it did not have. Imports do not call it.
added: Hook[[Contact, str], None] = Hook()


def parse(value: object, field: str = "tags") -> str:
    tag = " ".join(values.text(value, field, longest=LONGEST).lower().split())
    if not tag or "," in tag:
        raise values.refusal(value, _("is not a tag: give some text without commas."), field)
    return tag


def parse_all(given: Iterable[object]) -> list[str]:
    return list(dict.fromkeys(map(parse, given)))


@transaction.atomic
def change(
    contact: Contact, *, add: Iterable[str] = (), remove: Iterable[str] = (), by: Actor = SYSTEM
) -> None:
    locked = Contact.objects.select_for_update(no_key=True)
    contact.refresh_from_db(fields=["tags"], from_queryset=locked)
    change_locked(contact, add=add, remove=remove, by=by)


def change_locked(
    contact: Contact, *, add: Iterable[str] = (), remove: Iterable[str] = (), by: Actor = SYSTEM
) -> None:
    """For a caller that locked the contact as it read it."""
    gone = [tag for tag in parse_all(remove) if tag in contact.tags]
    new = [tag for tag in parse_all(add) if tag not in contact.tags]
    if not (gone or new):
        return
    wanted = [tag for tag in contact.tags if tag not in gone] + new
    if new and len(wanted) > MOST:
        detail = _("A contact has at most %(most)d tags.") % {"most": MOST}
        raise Conflict(detail, code="too_many_tags", field="tags")
    contact.tags = wanted
    contact.save(update_fields=["tags"])
    events.record("contact.tagged", contact, by=by, contact_id=contact.pk, added=new, removed=gone)
    for tag in new:
        added(contact, tag)
