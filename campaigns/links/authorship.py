"""Tells an address that the author wrote from one that came in a recipient's value.

Only the author's are tracked, or anybody who can set a value would have an open redirect.
"""

import html
import re

from messaging.content import Message
from messaging.content.version import compile_versions

_HOST = r"https?://(?:[\w.-]|\[[0-9a-f:.]+\]){1,255}+(?::\d{1,5})?+"
# A host that runs into Liquid, or into `@`, is not yet the whole host.
_WRITTEN_ORIGIN = re.compile(rf"{_HOST}(?![{{@]|:[^\s/]{{0,255}}[{{@])", re.IGNORECASE)
_ORIGIN = re.compile(rf"({_HOST})(?:[/?#]|$)", re.IGNORECASE)
_BEFORE_LIQUID = re.compile(rf"{_HOST}[/?#][^\s<>\"(){{]{{0,2048}}+(?=\{{[{{%])", re.IGNORECASE)
_MARKDOWN_ESCAPE = re.compile(r"\\([^\w\s]|_)")


class Authorship:
    def __init__(self, message: Message) -> None:
        versions = compile_versions(message).values()
        source = "\n".join(each.source for version in versions for each in version.templates())
        self._source = f"{source}\n{html.unescape(_MARKDOWN_ESCAPE.sub(_itself, source))}"
        found = _WRITTEN_ORIGIN.findall(self._source)
        # A sentence's full stop, or Markdown's underscore, may follow the host.
        self._origins = {*found, *(origin.rstrip("._") for origin in found)}
        self._stems = sorted({*_BEFORE_LIQUID.findall(self._source)}, key=len, reverse=True)

    def split(self, url: str) -> tuple[str, str] | None:
        """The author's part, which holds the whole host, and the rest. None: it is not theirs."""
        origin = _ORIGIN.match(url)
        if origin is None or origin[1] not in self._origins:
            return None
        if url in self._source:
            return url, ""
        stem = next((each for each in self._stems if url.startswith(each)), origin[0])
        return stem, url[len(stem) :]


def _itself(escape: re.Match[str]) -> str:
    return escape[1]
