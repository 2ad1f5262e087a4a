"""Link targets: which are allowed, how values go into them, and where text holds bare ones."""

import re
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import quote

from django.utils.translation import gettext as _

from messaging.content import limits, slots
from messaging.content.errors import MarkupError, worded

Rewrite = Callable[[str], str]

_WEB = re.compile(r"https?://", re.IGNORECASE)
_BARE = re.compile(r"(?<![A-Za-z0-9])https?://[^\s<>\"`«»“”。，、！？）]+", re.IGNORECASE)
_VALID = re.compile(
    r"https?://([^/?#@\\]*@)?(([\w-]+\.)+[\w-]+\.?|\[[0-9a-f:.]+\])(:\d{1,5})?([/?#].*)?|tg://\w.*",
    re.IGNORECASE,
)
_BREAK = re.compile(r"[\s\x00-\x1f\x7f]")
_OPENERS = {")": "(", "]": "[", "}": "{"}


class Encoded(str):
    """A value that the author percent-encoded already, with `url_encode`."""

    __slots__ = ()


def is_web(url: str) -> bool:
    return bool(_WEB.match(url))


def problem(url: str) -> str:
    """Why Telegram would not take `url`; empty if it would."""
    if len(url) > limits.URL:
        return worded(_("is longer than %(most)s characters. Shorten it."), most=limits.URL)
    if not is_web(url) and url[:5].lower() != "tg://":
        return _("must start with https://, http:// or tg://.")
    if _BREAK.search(url):
        advice = _("holds a space or a control character. Write a space as %(code)s.")
        return worded(advice, code="%20")
    if not _VALID.fullmatch(url):
        return _("needs a full host name, as in https://example.com/.")
    return ""


def complaint(url: str, problem: str) -> str:
    return worded(_('The link "%(url)s" %(problem)s'), url=slots.shown(url), problem=problem)


def written(url: str, index: int) -> slots.Parts:
    """A target as the author wrote it, refused if no value could make it valid."""
    parts = slots.split(url.strip())
    if not _is_one_value(parts):
        # A value may be a port, a label of the host or all of it.
        samples = ("".join(p if isinstance(p, str) else s for p in parts) for s in ("1", "a.b"))
        problems = [problem(sample) for sample in samples]
        if all(problems):
            raise MarkupError(index, complaint(url, problems[0]), "bad_url")
    return parts


def fill(parts: slots.Parts, values: Sequence[str]) -> str:
    if _is_one_value(parts):
        return slots.fill(parts, values).strip()
    return "".join([part if isinstance(part, str) else _encode(values[part]) for part in parts])


def bare(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each web address written out in `text`."""
    for found in _BARE.finditer(text):
        url = without_punctuation(found[0])
        if not problem(url):
            yield found.start(), found.start() + len(url)


def without_punctuation(url: str, marks: str = "") -> str:
    """`url` without the end of the sentence or the bracket that it stands in."""
    spare = {closer: url.count(closer) - url.count(opener) for closer, opener in _OPENERS.items()}
    end = len(url)
    while end:
        last = url[end - 1]
        if spare.get(last, 0) > 0:
            spare[last] -= 1
        elif last not in ".,:;!?'’…" and last not in marks:
            break
        end -= 1
    return url[:end]


def _is_one_value(parts: slots.Parts) -> bool:
    return len(parts) == 1 and isinstance(parts[0], int)


def _encode(value: str) -> str:
    return value if isinstance(value, Encoded) else quote(value, safe="")
