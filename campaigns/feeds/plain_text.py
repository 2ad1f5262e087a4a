"""A feed's HTML as the words that a reader would see."""

import re
from html.parser import HTMLParser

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
_HIDDEN = {"script", "style", "template", "svg", "iframe", "noscript"}
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f\ufeff]")
# Far more than the longest text that is kept, even under heavy markup.
_READ = 50_000


class _Words(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hiding = ""

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _HIDDEN and not self._hiding:
            self._hiding = tag
        self.pieces.append("\n\n" if tag in _PARAGRAPHS else _BREAKS.get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        if tag == self._hiding:
            self._hiding = ""
        self.pieces.append("\n\n" if tag in _PARAGRAPHS else "")

    def handle_data(self, data: str) -> None:
        if not self._hiding:
            self.pieces.append(re.sub(r"\s+", " ", data))


def from_html(markup: str) -> str:
    words = _Words()
    # The parser gives up at a marked section that it does not know.
    words.feed(markup[:_READ].replace("<![", "<!"))
    words.close()
    return "".join(words.pieces)


def tidy(text: str, most: int) -> str:
    """With single spaces and no run of blank lines, cut at a word if it is longer than `most`."""
    text = UNSENDABLE.sub("\ufffd", _CONTROL.sub("", text[:_READ]))
    lines = "\n".join(" ".join(line.split()) for line in text.splitlines())
    text = re.sub(r"\n{3,}", "\n\n", lines).strip()
    if len(text) <= most:
        return text
    end = text.rfind(" ", most * 3 // 4, most)
    return text[: end if end > 0 else most - 1].rstrip() + "…"
