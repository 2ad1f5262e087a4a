"""Places kept for values in the author's text while it is parsed.

A slot is written as a lone surrogate. An author can neither type one nor spell one as a character
reference, and the parsers take it for a letter.
"""

import re
from collections.abc import Sequence

_FIRST = 0xD800
_MARK = re.compile("([\ud800-\udfff])")

Parts = tuple[str | int, ...]  # text, or the number of the value that goes there


def mark(number: int) -> str:
    return chr(_FIRST + number)


def split(text: str) -> Parts:
    pieces = enumerate(_MARK.split(text))
    return tuple(ord(piece) - _FIRST if n % 2 else piece for n, piece in pieces if piece)


def fill(parts: Parts, values: Sequence[str]) -> str:
    return "".join([part if isinstance(part, str) else values[part] for part in parts])


def shown(text: str) -> str:
    """The start of `text`, fit to be quoted in an error."""
    return _MARK.sub("{{…}}", text if len(text) <= 60 else f"{text[:60]}…")
