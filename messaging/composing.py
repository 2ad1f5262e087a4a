"""Turns a message's JSON into a `Message` that is sound in the workspace in scope."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, get_args

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.models import Account
from accounts.mtproto.requests import MediaKind
from accounts.workspaces.errors import Refusal
from accounts.workspaces.rest.fields import MAX_ID
from messaging import content
from messaging.audience import fields
from messaging.audience.models import Destination
from messaging.content import BUILT_IN_VARIABLES, ContentError, Message, limits
from messaging.content.message import Format
from messaging.models import Media


class Unsound(Refusal):
    """A refused message. `at` is the place in its text, where there is one."""

    def __init__(self, error: ContentError, field: str) -> None:
        path = ".".join(filter(None, [field, error.field]))
        super().__init__(error.detail, code=error.code, field=path)
        self.at = error.at


def compose(
    data: object,
    *,
    account: Account | None = None,
    variables: Collection[str] = (),
    field: str = "message",
) -> Message:
    """Read and check a message. With no `account` it is checked as a bot's.

    `variables` are names allowed besides the contact fields. A refusal's path begins with `field`.
    """
    message = read(data, field=field)
    bot, premium = (account.is_bot, account.premium) if account else (True, False)
    check(message, bot=bot, premium=premium, variables=variables, field=field)
    return message


def read(data: object, *, field: str = "message") -> Message:
    """Only the shape and the files. Call `check` once the sender is known."""
    with refusing(field):
        media = data.get("media") if isinstance(data, dict) else None
        if isinstance(data, dict) and isinstance(media, list) and len(media) <= limits.ALBUM:
            data = data | {"media": [_attachment(*each) for each in enumerate(media)]}
        return Message.from_json(data)


def check(
    message: Message,
    *,
    bot: bool = True,
    premium: bool = False,
    variables: Collection[str] = (),
    field: str = "message",
) -> None:
    with refusing(field):
        for index, attachment in enumerate(message.media):
            _attachment(index, {"id": attachment.id, "kind": attachment.kind})
        known = {*fields.variable_names(), *variables}
        content.check(message, variables=known, bot=bot, premium=premium)


def _attachment(index: int, given: object) -> object:
    """Fills in the file's kind. What has the wrong shape is left for `Message` to refuse."""
    item = dict(given) if isinstance(given, Mapping) else {"id": given}
    media_id = item.get("id")
    if type(media_id) is not int or not 0 < media_id <= MAX_ID:
        return {"kind": "photo"} | item
    kind = Media.objects.filter(pk=media_id).values_list("kind", flat=True).first()
    if kind is None:
        detail = _("This workspace has no media file with the id %(id)d.") % {"id": media_id}
        raise ContentError(f"media.{index}.id", "not_found", detail)
    if item.get("kind") not in (None, kind):
        detail = _('This file was uploaded as "%(kind)s". Leave the kind out.') % {"kind": kind}
        raise ContentError(f"media.{index}.kind", "invalid", detail)
    return item | {"kind": kind}


@contextmanager
def refusing(field: str = "message") -> Iterator[None]:
    try:
        yield
    except ContentError as error:
        raise Unsound(error, field) from None


def values_of(destination: Destination) -> dict[str, Any]:
    """What a message's variables stand for."""
    return {
        **destination.fields,
        **{name: getattr(destination, name) for name in BUILT_IN_VARIABLES},
    }


def _object(*required: str, **properties: object) -> dict[str, Any]:
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | ({"required": list(required)} if required else {})


def _list(items: object, most: int, description: str) -> dict[str, Any]:
    return {"type": "array", "items": items, "maxItems": most, "description": description}


_STRING = {"type": "string"}
_OFF = {"type": "boolean", "default": False}
_ON = {"type": "boolean", "default": True}
_TEXT = _STRING | {"description": "The text or caption. Liquid, as in `Hi {{ first_name }}`."}
_ROW = _list(
    _object("text", text=_STRING, url=_STRING, data=_STRING),
    limits.BUTTONS_IN_ROW,
    "Each button has either `url` or `data`.",
)
_BUTTONS = _list(_ROW, limits.BUTTONS, "Rows of buttons. Only bots send them.")
_POLL = _object(
    "question",
    "options",
    question=_STRING,
    options=_list(_STRING, limits.POLL_OPTIONS, "At least two."),
    multiple_choice=_OFF,
    anonymous=_ON,
)
_FILE = _object(
    "id", id={"type": "integer"}, kind={"type": "string", "enum": list(get_args(MediaKind))}
)
_SCHEMA = _object(
    text=_TEXT,
    format={"type": "string", "enum": list(get_args(Format)), "default": "plain"},
    media=_list(_FILE, limits.ALBUM, "Uploaded files. Two or more make an album."),
    poll=_POLL,
    buttons=_BUTTONS,
    silent=_OFF,
    protected=_OFF,
    pinned=_OFF,
    link_preview=_ON,
    forum_topic={"type": "integer", "minimum": 1},
    translations={
        "type": "object",
        "description": "Versions by language code. Other languages get the main one.",
        "additionalProperties": _object(text=_TEXT, buttons=_BUTTONS, poll=_POLL),
    },
)


@extend_schema_field(_SCHEMA, component_name="MessageContent")
class MessageField(serializers.Field[Any, Any, Any, Any]):
    """Gives a `Message`, checked as a bot's; with `checked=False`, one that is only `read`."""

    def __init__(self, *, checked: bool = True, **options: Any) -> None:
        super().__init__(**options)
        self.checked = checked

    def to_internal_value(self, data: Any) -> Message:
        try:
            return compose(data, field="") if self.checked else read(data, field="")
        except Refusal as refusal:
            errors: Any = {refusal.field: [refusal.detail]} if refusal.field else [refusal.detail]
            raise serializers.ValidationError(errors, refusal.code) from None

    def to_representation(self, value: Any) -> Any:
        return value.to_json() if isinstance(value, Message) else value
