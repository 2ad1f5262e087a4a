"""Finds a text file's encoding.

Statistical detectors need more text than a short list of names has. So each code page is judged by
whether its words could be spelled in one of its languages, and statistics only break ties.
"""

import codecs
import re
from typing import IO

from charset_normalizer import from_bytes
from django.utils.translation import gettext as _

from accounts.workspaces.errors import Refusal

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}

_WESTERN = (
    *("áéíóúüñºª", "àâæçéèêëîïôœùûüÿ", "äöüßé", "áâãàçéêíóôõúºª", "àèéìòù", "åäöæøé", "àçèéíïòóúü"),
)
_RUSSIAN = "абвгдеёжзийклмнопрстуфхцчшщъыьэюя"
#: The likeliest first, each with the letters beyond ASCII of its languages.
_LATIN = {
    "cp1252": _WESTERN,
    "cp1254": ("âçğıi̇îöşü",),
    "cp1250": ("ąćęłńóśźż", "áäčďéěíľĺňóôŕřšťúůýž", "áéíóöőúüű", "ăâîşţ", "čćđšž"),
    "cp1257": ("āčēģīķļņšūž", "ąčęėįšųūž", "äöõüšž"),
    "mac_roman": _WESTERN,
    "cp850": _WESTERN,
}
_OTHER_SCRIPTS = {
    "cp1251": (_RUSSIAN + "ґєіїў", _RUSSIAN + "ђјљњћџѓќѕ"),
    "cp1253": ("αβγδεζηθικλμνξοπρσςτυφχψωάέήίόύώϊϋΐΰ",),
    "koi8_r": (_RUSSIAN,),
    "cp1255": ("".join(map(chr, range(0x5D0, 0x5EB))),),
    "cp1256": ("".join(map(chr, range(0x621, 0x653))) + "پچژگک",),
    "cp866": (_RUSSIAN,),
}
_CODE_PAGES = _LATIN | _OTHER_SCRIPTS
_EAST_ASIAN = ["gb18030", "cp932", "cp949", "big5"]

_WORD = re.compile(r"[A-Za-z\x80-\U0010ffff]+")
_PUNCTUATION = re.compile("^[«“„‘¿¡]|[»”“…®™°]$|[\xa0’–—]|^[€£№]$")
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")
_CHUNK_BYTES = 2**20
_SAMPLE_BYTES = 2**15
_ENOUGH_FOR_STATISTICS = 200
_CONVINCING = 0.7


def named(name: str) -> str:
    """The codec for a name that a user gave."""
    try:
        codec = codecs.lookup(name).name
        b"a,b\n".decode(codec, "replace")
    except (LookupError, ValueError):
        codec = ""
    if not re.fullmatch(r"(utf-(8|16|32)|cp|iso8859|koi8|mac|gb|big5|euc|shift|ascii).*", codec):
        detail = _("%(name).40r is not an encoding, such as utf-8 or cp1251.") % {"name": name}
        raise Refusal(detail, field="encoding")
    return "utf-8-sig" if codec == "utf-8" else codec


def detect(file: IO[bytes]) -> str:
    file.seek(0)
    start = file.read(4096)
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    if (wide := _unmarked_utf16(start)) is not None:
        return wide
    sample = _where_utf8_fails(file)
    return "utf-8-sig" if sample is None or _is_damaged_utf8(sample) else _code_page(sample)


def _unmarked_utf16(start: bytes) -> str | None:
    """Digits and separators leave a zero in every other byte."""
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 8 and min(even, odd) < max(even, odd) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _where_utf8_fails(file: IO[bytes]) -> bytes | None:
    """The whole file is looked at, as its first accent may be on its last line."""
    file.seek(0)
    decoder = codecs.getincrementaldecoder("utf-8")()
    while True:
        chunk = file.read(_CHUNK_BYTES)
        try:
            decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError:
            if not chunk:
                file.seek(max(0, file.tell() - _CHUNK_BYTES))
            lines = (chunk + file.read(_CHUNK_BYTES)).splitlines()
            return b"\n".join(line for line in lines if not line.isascii())[:_SAMPLE_BYTES]
        if not chunk:
            return None


def _is_damaged_utf8(sample: bytes) -> bool:
    lines = [line.decode("utf-8", "replace") for line in sample.splitlines()]
    return 2 * sum("\ufffd" in line for line in lines) <= len(lines)


def _code_page(sample: bytes) -> str:
    scores = {name: _plausibility(sample, name) for name in _CODE_PAGES}
    best = max(scores.values())
    tied = [name for name, score in scores.items() if score == best]
    if best < _CONVINCING:
        return _by_statistics(sample, _EAST_ASIAN) or tied[0]
    if tied[0] in _OTHER_SCRIPTS and len(_BEYOND_ASCII.findall(sample)) > _ENOUGH_FOR_STATISTICS:
        return _by_statistics(sample, tied) or tied[0]
    return tied[0]


def _by_statistics(sample: bytes, candidates: list[str]) -> str | None:
    whole_lines = sample.rpartition(b"\n")[0] if len(sample) == _SAMPLE_BYTES else sample
    match = from_bytes(whole_lines, cp_isolation=candidates).best()
    return match.encoding if match else None


def _plausibility(sample: bytes, code_page: str) -> float:
    text = sample.decode(code_page, "replace")
    parts = (part for word in _WORD.findall(text) for part in _PUNCTUATION.split(word))
    words = [part for part in parts if not part.isascii()]
    return sum(_could_be_word(word, code_page) for word in words) / len(words) if words else 1


def _could_be_word(word: str, code_page: str) -> bool:
    foreign = [letter for letter in word.lower() if not letter.isascii()]
    if code_page in _LATIN:
        fits_script = len(word) < 3 or len(foreign) < len(word)
    else:
        fits_script = len(foreign) == len(word)
    cased = word[1:] == word[1:].lower() or word == word.upper()
    spelled = any(set(foreign) <= set(letters) for letters in _CODE_PAGES[code_page])
    return fits_script and cased and spelled
