"""A finished message's text as HTML that is safe to put in a page."""

from html import escape
from itertools import pairwise

from accounts.mtproto.requests import Body, Entity
from messaging.content import links

_TAGS = {
    "bold": "strong",
    "italic": "em",
    "underline": "u",
    "strikethrough": "s",
    "code": "code",
    "pre": "pre",
    "blockquote": "blockquote",
    "expandable_blockquote": 'blockquote class="expandable"',
    "spoiler": 'span class="spoiler"',
}


def to_html(body: Body) -> str:
    """Entities may come from anybody: they may overlap, overrun or hold any link."""
    data = body.text.encode("utf-16-le", "replace")
    size = len(data) // 2
    entities = [entity for entity in body.entities if _tag(entity)]
    entities.sort(key=lambda entity: (entity.offset, -entity.length))
    edges = {edge for each in entities for edge in (each.offset, each.offset + each.length)}
    html: list[str] = []
    opened: list[str] = []
    for start, end in pairwise(sorted({0, size, *(edge for edge in edges if 0 < edge < size)})):
        wanted = [_tag(e) for e in entities if e.offset <= start < e.offset + e.length]
        while opened != wanted[: len(opened)]:
            html.append(_closing(opened.pop()))
        html += [f"<{tag}>" for tag in wanted[len(opened) :]]
        opened = wanted
        text = data[2 * start : 2 * end].decode("utf-16-le", "replace").replace("\0", "\ufffd")
        html.append(escape(text).replace("\n", "<br>"))
    return "".join([*html, *map(_closing, reversed(opened))])


def _tag(entity: Entity) -> str:
    if entity.type == "text_link" and not links.problem(entity.url):
        return f'a href="{escape(entity.url)}" target="_blank" rel="noopener noreferrer"'
    return _TAGS.get(entity.type, "")


def _closing(tag: str) -> str:
    return f"</{tag.partition(' ')[0]}>"
