"""What the inbox holds on a person: for their erasure, their export and their timeline."""

from collections.abc import Iterator
from typing import Any

from django.db.models import F, QuerySet
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from messaging.audience import timeline
from messaging.audience.models import Contact
from messaging.inbox import retention
from messaging.inbox.models import Entry

# What Pregon sent is on the timeline already, as deliveries.
_SHOWN: dict[str, tuple[str, Any, str]] = {
    Entry.Source.PERSON: ("message.received", _("Wrote"), "chat"),
    Entry.Source.APP: ("message.from_app", _("Written to from the Telegram app"), "smartphone"),
    Entry.Source.NOTE: ("conversation.note", _("Note"), "sticky_note_2"),
}


def _theirs(contact: Contact) -> QuerySet[Entry]:
    return Entry.objects.filter(conversation__contact=contact)


def forget(contact: Contact) -> None:
    retention.delete(_theirs(contact))


def export(contact: Contact) -> dict[str, Any]:
    columns = ("conversation", "source", "author", "text", "at", "edited_at", "campaign_id")
    of_file = {f"file_{name}": F(f"attachment__{name}") for name in ("id", "kind", "name", "size")}
    return {
        "conversations": list(contact.conversations.values("id", "account", "status", "last_at")),
        "messages": list(_theirs(contact).order_by("at", "id").values(*columns, **of_file)),
    }


def recent(contact: Contact, most: int) -> Iterator[timeline.Entry]:
    shown = _theirs(contact).filter(source__in=_SHOWN).select_related("attachment")
    for entry in shown.order_by("-at", "-id")[:most]:
        kind, title, icon = _SHOWN[entry.source]
        text = entry.text[: timeline.EXCERPT] or str(getattr(entry, "attachment", ""))
        url = reverse("admin:inbox_conversation", args=[entry.conversation_id])
        yield timeline.Entry(entry.at, kind, str(title), text, icon, url)
