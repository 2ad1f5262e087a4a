"""Refuses text that PostgreSQL or Telegram cannot hold."""

import re
from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _

from accounts.workspaces.errors import Refusal
from accounts.workspaces.rest.problems import join

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def check(value: Any, path: str = "") -> None:
    """Looks at every string in `value`, keys included."""
    if isinstance(value, str):
        if found := _UNSTORABLE.search(value):
            raise _refusal(found[0], path)
    elif isinstance(value, Mapping):
        for name, inner in value.items():
            check(name, path)
            check(inner, join(path, name))
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            if type(inner) is not int:
                check(inner, join(path, index))


def _refusal(character: str, path: str) -> Refusal:
    if character == "\x00":
        return Refusal(_("Text may not hold a NUL character."), code="nul_character", field=path)
    detail = _("Text may not hold half of a surrogate pair (U+%(code)X).")
    return Refusal(detail % {"code": ord(character)}, code="lone_surrogate", field=path)
