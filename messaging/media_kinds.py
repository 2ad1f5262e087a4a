"""Tells what a file is from its bytes. Its name and declared type prove nothing."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from io import SEEK_END
from itertools import islice
from typing import BinaryIO

from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin, WebPImagePlugin
from tinytag import TinyTag, TinyTagException

from accounts.mtproto.requests import MediaKind

UNKNOWN = "application/octet-stream"

_MOST_BOXES = 1000
_LONGEST_SECONDS = 2**31 - 1
_QUARTER_TURNS = (5, 6, 7, 8)  # EXIF orientations that swap width and height
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, struct.error, Image.DecompressionBombError)

Span = tuple[int, int]


@dataclass(frozen=True)
class Nature:
    #: What Telegram can show it as besides a document, the likeliest first.
    kinds: tuple[MediaKind, ...] = ()
    mime_type: str = UNKNOWN
    width: int = 0
    height: int = 0
    duration: float = 0


def examine(stream: BinaryIO) -> Nature:
    """A file that is damaged, or of no known format, has no kinds."""
    stream.seek(0)
    head = stream.read(64)
    stream.seek(0)
    try:
        return _examine(stream, head)
    except (*_DAMAGE, TinyTagException):
        return Nature()
    finally:
        stream.seek(0)


def _examine(stream: BinaryIO, head: bytes) -> Nature:
    # `Image.open` would warn of a huge picture. These read only the header, whatever it claims.
    if head.startswith(b"\xff\xd8\xff"):
        return _picture(JpegImagePlugin.JpegImageFile(stream), "image/jpeg")
    if head.startswith(b"\x89PNG\r\n\x1a\n"):
        return _picture(PngImagePlugin.PngImageFile(stream), "image/png")
    if head.startswith(b"RIFF") and head.startswith(b"WEBP", 8):
        return _picture(WebPImagePlugin.WebPImageFile(stream), "image/webp")
    if head.startswith(b"ftyp", 4):
        return _mp4(stream, "video/quicktime" if head.startswith(b"qt", 8) else "video/mp4")
    if head.startswith(b"OggS") and b"OpusHead" in head:
        return _sound(stream, "audio/ogg", "voice", "audio")
    if head.startswith(b"OggS") and b"\x01vorbis" in head:
        return _sound(stream, "audio/ogg", "audio")
    if head.startswith(b"fLaC"):
        return _sound(stream, "audio/flac", "audio")
    # Layer III's frame header. A looser match would take UTF-16 text for music.
    if head.startswith((b"ID3", b"\xff\xfb", b"\xff\xfa", b"\xff\xf3", b"\xff\xf2", b"\xff\xe3")):
        return _sound(stream, "audio/mpeg", "audio", "voice")
    return Nature()


def _picture(image: Image.Image, mime_type: str) -> Nature:
    width, height = image.size
    if width * height <= (Image.MAX_IMAGE_PIXELS or 0) // 2:
        image.draft(None, (1, 1))
        image.load()  # finds a file that was cut short
        if image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS:
            width, height = height, width
    return Nature(("photo",), mime_type, width, height)


def _sound(stream: BinaryIO, mime_type: str, *kinds: MediaKind) -> Nature:
    duration = TinyTag.get(file_obj=stream, tags=False).duration or 0
    sound = 0 < duration < _LONGEST_SECONDS
    return Nature(kinds, mime_type, duration=duration) if sound else Nature()


def _mp4(stream: BinaryIO, video_type: str) -> Nature:
    movie = _box(stream, (0, stream.seek(0, SEEK_END)), b"moov")
    duration = _duration(_content(stream, _box(stream, movie, b"mvhd")))
    tracks = {_handler(stream, track): track for track in _boxes(stream, movie, b"trak")}
    if b"vide" in tracks:
        header = _content(stream, _box(stream, tracks[b"vide"], b"tkhd"))
        return Nature(("video",), video_type, *_frame(header), duration)
    if b"soun" in tracks:
        return Nature(("audio", "voice"), "audio/mp4", duration=duration)
    return Nature()


def _boxes(stream: BinaryIO, within: Span, wanted: bytes) -> list[Span]:
    return [span for name, span in islice(_walk(stream, *within), _MOST_BOXES) if name == wanted]


def _box(stream: BinaryIO, within: Span, wanted: bytes) -> Span:
    for span in _boxes(stream, within, wanted):
        return span
    raise ValueError(wanted)


def _walk(stream: BinaryIO, at: int, end: int) -> Iterator[tuple[bytes, Span]]:
    while at + 8 <= end:
        stream.seek(at)
        size, name = struct.unpack(">I4s", stream.read(8))
        header = 8
        if size == 1:
            size, header = struct.unpack(">Q", stream.read(8))[0], 16
        size = size or end - at
        if size < header or at + size > end:
            if name in (b"moov", b"mdat"):
                raise EOFError
            return  # Some cameras append data of their own.
        yield name, (at + header, at + size)
        at += size


def _content(stream: BinaryIO, span: Span) -> bytes:
    stream.seek(span[0])
    return stream.read(min(span[1] - span[0], 128))


def _handler(stream: BinaryIO, track: Span) -> bytes:
    return _content(stream, _box(stream, _box(stream, track, b"mdia"), b"hdlr"))[8:12]


def _duration(header: bytes) -> float:
    layout = ">20xIQ" if header.startswith(b"\x01") else ">12xII"
    per_second, ticks = struct.unpack_from(layout, header)
    seconds = ticks / per_second if per_second else 0
    return float(seconds if seconds < _LONGEST_SECONDS else 0)


def _frame(header: bytes) -> tuple[int, int]:
    """A phone held upright stores a wide picture and a matrix that turns it."""
    matrix_at = 52 if header.startswith(b"\x01") else 40
    unturned, width, height = struct.unpack_from(">i32xH2xH", header, matrix_at)
    return (width, height) if unturned else (height, width)
