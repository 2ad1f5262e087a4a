"""Puts an entry's values into a feed's message, where they stay text.

They are assigned in Liquid ahead of the author's words, and never pasted in. The campaign then
treats them like any other value: never as markup, and never as Liquid.
"""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from django.utils import timezone

from accounts.workspaces.errors import Refusal
from campaigns.feeds.reading import Entry
from messaging.content import ContentError, Message, Renderer
from messaging.content.version import compile_versions

EXAMPLE = Entry(title="Title", link="https://example.com/item", summary="Summary", author="Author")

# Liquid's strings have no escapes, and its lexer looks for a tag's end even inside one.
_AWKWARD = re.compile(r'["{}\\\n\r]')
_ENCODED = re.compile(r'["{}\\\n\r%+]')
_TEMPLATE_KEYS = ("text", "url", "question", "options")


def values_of(entry: Entry) -> dict[str, str]:
    day = entry.published_at or timezone.now()
    return {
        "item_title": entry.title,
        "item_link": entry.link,
        "item_summary": entry.summary,
        "item_author": entry.author,
        "item_date": day.date().isoformat(),
        "feed_title": entry.feed_title,
    }


VARIABLES = tuple(values_of(EXAMPLE))


def fill(message: Mapping[str, Any], entry: Entry) -> Message:
    """Refuses a message that would fail for every recipient, such as one whose link is missing."""
    try:
        filled = Message.from_json(_filled(message, values_of(entry), is_template=False))
        _try_out(filled)
    except ContentError as error:
        raise Refusal(error.detail, code=error.code, field=f"message.{error.field}") from None
    return filled


def _filled(part: Any, values: Mapping[str, str], *, is_template: bool) -> Any:
    if isinstance(part, Mapping):
        return {
            key: _filled(each, values, is_template=key in _TEMPLATE_KEYS)
            for key, each in part.items()
        }
    if isinstance(part, list):
        return [_filled(each, values, is_template=is_template) for each in part]
    if not (is_template and isinstance(part, str) and "{" in part):
        return part
    return "".join(_assignment(name, values[name]) for name in values if name in part) + part


def _assignment(name: str, value: str) -> str:
    if not _AWKWARD.search(value):
        return f'{{% assign {name} = "{value}" %}}'
    encoded = _ENCODED.sub(lambda odd: quote(odd[0], safe=""), value)
    return f'{{% assign {name} = "{encoded}" | url_decode %}}'


def _try_out(message: Message) -> None:
    versions = compile_versions(message)
    personal = {t.field for each in versions.values() for t in each.templates() if t.variables}
    renderer = Renderer(message, premium=True)
    for language in versions:
        try:
            renderer.render({}, language=language)
        except ContentError as error:
            # A recipient's own values may put that right, though they will not shorten it.
            if error.field not in personal or error.code == "too_long":
                raise
