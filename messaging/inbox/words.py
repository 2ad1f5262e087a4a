"""Splits text into words alike for search and for keyword rules, whatever the database's locale."""

import re
import unicodedata

# Scripts that put no spaces between words give each character as one.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_LONGEST = 40


def of(text: str) -> list[str]:
    """In order, without case or accents."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(each for each in letters if unicodedata.category(each)[0] != "M")
    return [word[:_LONGEST] for word in _WORD.findall(text.casefold())]


def vector(text: str) -> str:
    """A `tsvector` literal. Words hold nothing that would need quoting."""
    return " ".join(dict.fromkeys(of(text)))
