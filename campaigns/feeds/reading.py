"""From a feed's bytes to its entries, as plain text."""

import codecs
import json
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from django.conf import settings
from django.utils.translation import gettext as _
from feedparser.encodings import convert_to_utf8

from accounts.workspaces.errors import Refusal
from campaigns.feeds import parser_process, plain_text
from messaging.content import links

MOST_TAGS = 200_000
LONGEST_TITLE = 300
LONGEST_SUMMARY = 700

_FIRST_ENTRY = re.compile(rb"<(item|entry)[\s>]")
_ROOT = re.compile(rb"<(\w+:)?(rss|feed|RDF)[\s>]")
_ROOT_END = re.compile(rb"</(\w+:)?(rss|feed|RDF)\s*>|<(rss|feed)\b[^<>]{0,1000}/>")
_CDATA_OR_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!#?\w{1,32};)", re.DOTALL)
_DECLARATION = re.compile(rb"<\?xml[^>]{0,200}>")


@dataclass(frozen=True)
class Entry:
    id: str = ""
    title: str = ""
    link: str = ""
    summary: str = ""
    author: str = ""
    published_at: datetime | None = None
    feed_title: str = ""


def read(body: bytes, *, url: str, content_type: str = "") -> list[Entry]:
    """In the feed's own order. `url` is what relative links start from."""
    document = _safe(_as_utf8(body, content_type))
    # The commonest mistake in feeds. The lenient parser would make "Q&A;" of "Q&A".
    document = _CDATA_OR_BARE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", document)
    parsed = _parse(document, url)
    feed_title = _line(parsed["title"])
    entries = (_entry(each, feed_title) for each in parsed["entries"])
    return [each for each in entries if each.title or each.link or each.summary]


def _parse(document: bytes, url: str) -> Any:
    command = [sys.executable, "-P", parser_process.__file__, url]
    try:
        done = subprocess.run(
            command, input=document, capture_output=True, check=True, timeout=settings.FEED_SECONDS
        )
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired):
        detail = _("The feed is too damaged to read. Check it with a feed validator.")
        raise Refusal(detail, code="damaged") from None
    return json.loads(done.stdout)


def _as_utf8(body: bytes, content_type: str) -> bytes:
    """Text that is valid UTF-8 hardly ever is anything else, whatever its server says."""
    body = body.removeprefix(codecs.BOM_UTF8).lstrip()
    if not _is_utf8(body):
        charset = content_type.partition(";")[2]
        # A server that names UTF-8 for every file is known by now to be wrong.
        claimed = "" if "utf-8" in charset.lower() else charset
        with suppress(ValueError):
            body = convert_to_utf8({"content-type": f"application/xml;{claimed}"}, body, {})
    return _DECLARATION.sub(b"", body, count=1).replace(b"\0", b"").lstrip()


def _is_utf8(body: bytes) -> bool:
    try:
        body.decode()
    except UnicodeDecodeError:
        return False
    return b"\0" not in body[:20]


def _safe(document: bytes) -> bytes:
    if not document:
        raise Refusal(_("The server’s answer was empty."), code="empty")
    first = _FIRST_ENTRY.search(document)
    if b"<!ENTITY" in document[: first.start() if first else None]:
        detail = _("The feed declares XML entities, which are refused. Remove its DOCTYPE.")
        raise Refusal(detail, code="entities")
    if not _ROOT.search(document):
        detail = _("This is not an RSS or Atom feed. Give the feed’s address, not the site’s.")
        raise Refusal(detail, code="not_a_feed")
    if not _ROOT_END.search(document):
        raise Refusal(_("The feed breaks off before its end."), code="cut_short")
    if document.count(b"<") > MOST_TAGS:
        detail = _("The feed has more than %(most)d tags. Have it list fewer items.")
        raise Refusal(detail % {"most": MOST_TAGS}, code="too_large")
    # An article about XML may quote one. This way no parser can take it for a declaration.
    return document.replace(b"<!ENTITY", b"&lt;!ENTITY")


def _entry(given: Any, feed_title: str) -> Entry:
    texts = [given["summary_detail"], *(given["content"] or [])]
    summaries = (plain_text.tidy(_text(each), LONGEST_SUMMARY) for each in texts)
    author = (given["author_detail"] or {}).get("name") or given["author"] or ""
    return Entry(
        id=(given["id"] or "").strip(),
        title=_line(given["title_detail"]),
        link=_link(given),
        summary=next(filter(None, summaries), ""),
        author=plain_text.tidy(author, LONGEST_TITLE),
        published_at=_moment(given),
        feed_title=feed_title,
    )


def _text(detail: Any) -> str:
    if not detail:
        return ""
    value = str(detail.get("value", ""))
    return plain_text.from_html(value) if "html" in detail.get("type", "") else value


def _line(detail: Any) -> str:
    return plain_text.tidy(" ".join(_text(detail).split()), LONGEST_TITLE)


def _link(given: Any) -> str:
    """A podcast's item may have only its file."""
    files = (
        each.get("href", "") for each in given["links"] or [] if each.get("rel") == "enclosure"
    )
    for written in (given["link"] or "", *files):
        url = re.sub(r'[\s"<>{}]', lambda odd: quote(odd[0]), written.strip())
        if url.isprintable() and links.is_web(url) and not links.problem(url):
            return url
    return ""


def _moment(given: Any) -> datetime | None:
    for parts in filter(None, [given["published_parsed"], given["updated_parsed"]]):
        with suppress(ValueError):
            return datetime(*parts[:6], tzinfo=UTC)  # type: ignore[misc]
    return None
