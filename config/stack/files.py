"""Files that hold secrets, and so are for their owner alone."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing_privately(path: Path) -> Iterator[BinaryIO]:
    """Replace the file in one step: no reader and no crash ever finds half of it."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def write_private(path: Path, text: str) -> None:
    with replacing_privately(path) as file:
        file.write(text.encode(errors="surrogateescape"))


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def passable_folder(path: Path) -> Path:
    """A folder of ours that PostgreSQL's own user may pass through, but not list."""
    if not path.is_dir():
        path.mkdir(parents=True, exist_ok=True)
        path.chmod(0o711 if os.geteuid() == 0 else 0o700)
    return path
