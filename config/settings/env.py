"""Reads the environment, and remembers each variable for the settings page of the manual."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from django.core.exceptions import ImproperlyConfigured

T = TypeVar("T")

_FLAGS = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(
    ("0", "false", "no", "off"), False
)


@dataclass(frozen=True)
class Variable:
    name: str
    default: str
    meaning: str
    module: str


VARIABLES: list[Variable] = []


def _asker() -> str:
    """The settings module that is reading a variable."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals["__name__"] == __name__:
        frame = frame.f_back
    return str(frame.f_globals["__name__"]) if frame else ""


def _read(name: str, default: str, meaning: str, parse: Callable[[str], T], expected: str) -> T:
    VARIABLES.append(Variable(name, default, meaning, _asker()))
    value = os.environ.get(name, "").strip() or default
    try:
        return parse(value)
    except (KeyError, ValueError):
        raise ImproperlyConfigured(f"{name} must be {expected}, not {value!r}.") from None


def _amount(value: str) -> float:
    if not 0 <= float(value) < float("inf"):
        raise ValueError(value)
    return float(value)


def _split(value: str) -> list[str]:
    return [part.strip() for part in value.split(",") if part.strip()]


def text(name: str, default: str, meaning: str) -> str:
    return _read(name, default, meaning, str, "text")


def words(name: str, default: str, meaning: str) -> list[str]:
    return _read(name, default, meaning, _split, "a list with commas")


def flag(name: str, default: bool, meaning: str) -> bool:
    return _read(name, str(int(default)), meaning, lambda value: _FLAGS[value.lower()], "1 or 0")


def integer(name: str, default: int, meaning: str, *, least: int = 0) -> int:
    def parse(value: str) -> int:
        if int(value) < least:
            raise ValueError(value)
        return int(value)

    return _read(name, str(default), meaning, parse, f"a whole number, {least} or more")


def number(name: str, default: float, meaning: str) -> float:
    return _read(name, f"{default:g}", meaning, _amount, "a number, zero or more")


def positive(name: str, default: float, meaning: str) -> float:
    def parse(value: str) -> float:
        if not _amount(value):
            raise ValueError(value)
        return float(value)

    return _read(name, f"{default:g}", meaning, parse, "a number above zero")


def numbers(name: str, default: str, meaning: str) -> list[float]:
    def parse(value: str) -> list[float]:
        return [_amount(part) for part in _split(value)]

    return _read(name, default, meaning, parse, "numbers with commas between them")


def secret(name: str, meaning: str) -> str:
    """The variable's value, or the content of the file that `NAME_FILE` names."""
    value = text(name, "", meaning)
    path = text(f"{name}_FILE", "", f"A file that holds `{name}`.")
    if value or not path:
        return value
    try:
        return Path(path).read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise ImproperlyConfigured(f"{name}_FILE: cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise ImproperlyConfigured(f"{name}_FILE: {path} must hold UTF-8 text.") from None
