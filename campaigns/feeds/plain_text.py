"""A feed's HTML as the words that a reader would see."""

import html
import re

from messaging.content.message import UNSENDABLE

_PARAGRAPHS = {
    "p",
    "div",
    "blockquote",
    "ul",
    "ol",
    "table",
    "pre",
    *(f"h{n}" for n in range(1, 7)),
}
_BREAKS = {"br": "\n", "li": "\n• ", "tr": "\n", "td": " ", "th": " "}
_HIDDEN = {"script", "style", "template", "noscript"}
# `html.parser` takes quadratic time over tags that are never closed.
_TAG = re.compile(r'<!--.*?(?:-->|\Z)|<(/?)([!?a-zA-Z][\w:-]*+)(?:"[^"<]*+"|[^<>])*+>', re.DOTALL)
_HUGE_NUMBER = re.compile(r"&#\d{10,};?")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f\ufeff]")
# Far more than the longest text that is kept, even under heavy markup.
_READ = 50_000


def from_html(markup: str) -> str:
    text, *rest = _TAG.split(markup[:_READ])
    pieces, hiding = [_words(text)], ""
    for closing, name, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        tag = (name or "").lower()
        if hiding:
            hiding = "" if closing and tag == hiding else hiding
        elif tag in _HIDDEN and not closing:
            hiding = tag
        if not hiding:
            gap = "\n\n" if tag in _PARAGRAPHS else "" if closing else _BREAKS.get(tag, "")
            pieces += [gap, _words(text)]
    return "".join(pieces)


def _words(text: str) -> str:
    return html.unescape(_HUGE_NUMBER.sub("", re.sub(r"\s+", " ", text)))


def tidy(text: str, most: int) -> str:
    """With single spaces and no run of blank lines, cut at a word if it is longer than `most`."""
    text = UNSENDABLE.sub("\ufffd", _CONTROL.sub("", text[:_READ]))
    lines = "\n".join(" ".join(line.split()) for line in text.splitlines())
    text = re.sub(r"\n{3,}", "\n\n", lines).strip()
    if len(text) <= most:
        return text
    end = text.rfind(" ", most * 3 // 4, most)
    return text[: end if end > 0 else most - 1].rstrip() + "…"
