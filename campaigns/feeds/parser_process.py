"""A program: a feed in UTF-8 on standard input, and its parts as JSON on standard output.

feedparser takes quadratic time over some broken markup, and only a process can be stopped.
"""

import io
import json
import sys
from typing import Any

import feedparser

_PARTS = (
    *("id", "title_detail", "link", "links", "summary_detail", "content"),
    *("author", "author_detail", "published_parsed", "updated_parsed"),
)


def parse(document: bytes, url: str) -> dict[str, Any]:
    parsed = feedparser.parse(
        io.BytesIO(document),
        response_headers={
            "content-type": "application/xml; charset=utf-8",
            "content-location": url,
        },
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    entries = [{name: dict.get(each, name) for name in _PARTS} for each in parsed.entries]
    return {"title": parsed.feed.get("title_detail"), "entries": entries}


if __name__ == "__main__":
    sys.stdout.write(json.dumps(parse(sys.stdin.buffer.read(), sys.argv[1])))
