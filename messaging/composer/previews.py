"""A message as one contact would get it, made by the renderer that sends."""

from collections.abc import Collection
from dataclasses import dataclass

from django.utils.safestring import SafeString, mark_safe

from accounts.models import Account
from accounts.mtproto.requests import Body, MediaRef
from messaging import composing
from messaging.audience import consent
from messaging.audience.models import Contact
from messaging.content import ContentError, Message, Renderer, remaining, to_html
from messaging.models import Media


@dataclass(frozen=True)
class Bubble:
    body: Body
    html: SafeString
    files: list[Media]
    pinned: bool
    #: How many more characters fit. None for a poll.
    room: int | None


@dataclass(frozen=True)
class Version:
    language: str
    source: str
    bubble: Bubble | None = None
    problem: str = ""


class Previewer:
    """`variables` have no value yet, so each shows as its name in brackets."""

    def __init__(
        self,
        message: Message,
        contact: Contact | None,
        *,
        account: Account | None = None,
        variables: Collection[str] = (),
    ) -> None:
        self._message, self._premium = message, bool(account and account.premium)
        language = contact.language if contact else ""
        footer = consent.how_to_stop(account, language) if account and not account.is_bot else ""
        self._renderer = Renderer(message, premium=self._premium, footer=footer)
        values = composing.values_of(contact) if contact else {}
        self._values = values | {name: f"[{name}]" for name in variables}
        found = Media.objects.in_bulk(message.media_ids)
        self._files = [found[pk] for pk in message.media_ids if pk in found]

    def bubble(self, language: str = "") -> Bubble:
        """Raises `ContentError` where sending would."""
        media = tuple(MediaRef(each.kind, each.id, 0, b"") for each in self._message.media)
        body = self._renderer.render(self._values, language=language, media=media)
        room = None if body.poll else remaining(body, self._premium)
        return Bubble(body, mark_safe(to_html(body)), self._files, self._message.pinned, room)


def somebody() -> Contact | None:
    return Contact.objects.order_by("telegram_id").first()


def shown(message: Message, variables: Collection[str] = ()) -> list[Version]:
    """Each of its languages, the main one first."""
    previewer = Previewer(message, somebody(), variables=variables)
    sources = {"": message.text} | {code: each.text for code, each in message.translations.items()}
    return [_version(previewer, language, source) for language, source in sources.items()]


def _version(previewer: Previewer, language: str, source: str) -> Version:
    try:
        return Version(language, source, previewer.bubble(language))
    except ContentError as error:
        return Version(language, source, problem=error.detail)
