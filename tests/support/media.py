"""Small files of each kind. Other plugins import this: PYTEST_DONT_REWRITE."""

import io
import struct

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from accounts.workspaces.actors import SYSTEM
from messaging import media_files
from messaging.models import Media
from tests.support.samples import sample


def picture(width=64, height=48, format="JPEG", **options):
    buffer = io.BytesIO()
    Image.new("RGB", (width, height), "teal").save(buffer, format, **options)
    return buffer.getvalue()


def _box(name, *parts):
    content = b"".join(parts)
    return struct.pack(">I4s", len(content) + 8, name) + content


def mp4(handler=b"vide", *, upright=False):
    """Three seconds, stored as 1280 by 720."""
    turn = (0, 0x10000, 0, -0x10000, 0) if upright else (0x10000, 0, 0, 0, 0x10000)
    header = struct.pack(">40x9iII", *turn, 0, 0, 0, 0x40000000, 1280 << 16, 720 << 16)
    media = _box(b"mdia", _box(b"hdlr", bytes(8), handler, bytes(13)))
    track = _box(b"trak", _box(b"tkhd", header), media)
    movie = _box(b"moov", _box(b"mvhd", struct.pack(">12xII80x", 1000, 3000)), track)
    return _box(b"ftyp", b"isom", bytes(4)) + movie + _box(b"mdat", bytes(100))


def mp3():
    """About 2.6 seconds of silence."""
    return (b"\xff\xfb\x90\x00" + bytes(413)) * 100


def opus():
    """Two seconds."""

    def page(number, flags, position, packet):
        head = struct.pack("<4sBBqIIIB", b"OggS", 0, flags, position, 1, number, 0, 1)
        return head + bytes([len(packet)]) + packet

    head = b"OpusHead" + struct.pack("<BBHIhB", 1, 1, 0, 48000, 0, 0)
    return page(0, 2, 0, head) + page(1, 0, 0, b"OpusTags" + bytes(8)) + page(2, 4, 96000, b"\xf8")


FILES = {
    "photo": ("shop.jpg", picture),
    "video": ("tour.mp4", mp4),
    "document": ("menu.pdf", lambda: b"%PDF-1.7 menu"),
    "audio": ("song.mp3", mp3),
    "voice": ("hello.ogg", opus),
}


def stored(workspace, kind="photo", name=""):
    usual, content = FILES[kind]
    return media_files.save(workspace, SimpleUploadedFile(name or usual, content()), by=SYSTEM)


@pytest.fixture
def photo(workspace):
    return stored(workspace)


@sample(Media)
def media(workspace, mark):
    return stored(workspace, name=f"{mark}.jpg")
