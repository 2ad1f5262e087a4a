"""Reads a row as a person, or says why it is refused."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from django.utils.translation import gettext as _

from accounts.workspaces.errors import Refusal
from messaging.audience import tags, values
from messaging.audience.imports import headings, mapping, spellings
from messaging.audience.imports.cells import ids, languages, statuses
from messaging.audience.imports.mapping import Target
from messaging.audience.imports.reading.delimited import Fault, Row
from messaging.audience.imports.spreadsheets import unguard
from messaging.audience.models import Field

_TOTAL = re.compile(
    r"(grand |sub ?)?(totals?|totale|sum|suma|summe|gesamt|count|итого|всего|разом)\b"
    r"( [^\W\d]+)?[\s:=0-9.,]*( [^\W\d]+)?|[0-9]+ (rows|records|contacts|subscribers)",
    re.IGNORECASE,
)
_LONGEST = {"first_name": 200, "last_name": 200, "external_id": 200}


@dataclass(slots=True)
class Person:
    telegram_id: int
    row: int
    status: str
    #: The contact's own columns, and `fields`, `tags` and `topics`. Empty cells are left out.
    details: dict[str, Any]

    def absorb(self, later: "Person") -> None:
        """Another row of the same person: its values win, and an opt-out in either stands."""
        self.status = statuses.strictest(self.status, later.status)
        left = {k: v for k, v in self.details.get("topics", {}).items() if v != "joined"}
        for name, value in later.details.items():
            _put(self.details, name, value)
        if left:
            self.details["topics"] |= left


def _put(details: dict[str, Any], name: str, value: Any) -> None:
    if name not in details or isinstance(value, str):
        details[name] = value
    elif isinstance(value, dict):
        details[name] = details[name] | value
    else:
        details[name] = list(dict.fromkeys(details[name] + value))[: tags.MOST]


class Reader:
    """Make one for each piece of a file: it remembers the values that it has read."""

    def __init__(
        self,
        columns: Sequence[str],
        targets: Mapping[str, Target],
        spelled: Mapping[str, str],
        last_row: int,
    ) -> None:
        self.columns, self.last_row = columns, last_row
        placed = [(at, targets[name]) for at, name in enumerate(columns)]
        self.id_at = next(at for at, target in placed if target.what == mapping.ID)
        self.platforms = [at for at, target in placed if target.what == "platform"]
        self.usernames = [at for at, target in placed if target.what == "username"]
        self.standings = [
            (at, cache(partial(_standing, target.what)))
            for at, target in placed
            if target.what in ("status", "subscribed", *statuses.OPT_OUTS)
        ]
        self.details = [
            (at, *found)
            for at, target in placed
            if (found := _detail(target, spelled.get(columns[at], "")))
        ]

    def read(self, row: Row) -> Person | None:
        """None for a total, a comment or a repeated header. A `Refusal` names the column."""
        number, cells, fault = row
        if fault or len(cells) != len(self.columns):
            cells = self._fitted(cells, fault)
        try:
            telegram_id = ids.parse(cells[self.id_at])
        except Refusal as refusal:
            if self._is_no_person(cells):
                return None
            raise self._without_id(cells, refusal) from None
        self._require_person(number, cells)
        status = statuses.SUBSCRIBED
        for at, read in self.standings:
            status = statuses.strictest(status, self._cell(read, cells, at))
        return Person(telegram_id, number, status, self._details(cells, status))

    def _fitted(self, cells: list[str], fault: str) -> list[str]:
        if fault == Fault.OPEN_QUOTE:
            raise Refusal(_("A quotation mark opens a cell and none closes it."), code=fault)
        if fault:
            raise Refusal(_("A cell is far too long."), code=fault)
        width = len(self.columns)
        if "".join(cells[width:]).strip() and not self._is_no_person(cells):
            detail = _(
                "The row has more cells than the header. Quote values that hold a separator."
            )
            raise Refusal(detail, code="extra_cells")
        return cells[:width] + [""] * (width - len(cells))

    def _is_no_person(self, cells: list[str]) -> bool:
        first = next((cell.strip() for cell in cells if cell.strip()), "")
        if _TOTAL.fullmatch(first[:100]) or re.fullmatch(r"#(\s.*)?|[-=+`\s]+", first[:100]):
            return True
        heading = headings.plain(self.columns[self.id_at])
        return self.id_at < len(cells) and headings.plain(cells[self.id_at]) == heading

    def _without_id(self, cells: list[str], refusal: Refusal) -> Refusal:
        column = self.columns[self.id_at]
        if not spellings.is_nothing(cells[self.id_at].strip()):
            return Refusal(refusal.detail, code=refusal.code, field=column)
        filled = [at for at, cell in enumerate(cells) if cell.strip()]
        if any(at in self.usernames for at in filled):
            detail = _("There is a username but no Telegram id. People are never looked up by it.")
            return Refusal(detail, code="username_only", field=column)
        if any(headings.is_phone(self.columns[at]) for at in filled):
            detail = _("There is a phone number but no Telegram id. People are never looked up.")
            return Refusal(detail, code="phone_only", field=column)
        return Refusal(_("There is no Telegram id."), code="no_id", field=column)

    def _require_person(self, number: int, cells: list[str]) -> None:
        for at in self.platforms:
            if cells[at].strip() and not statuses.is_telegram(cells[at]):
                detail = values.refusal(
                    cells[at], _("is another platform than Telegram."), ""
                ).detail
                raise Refusal(detail, code="other_platform", field=self.columns[at])
        if number == self.last_row and self.id_at and _TOTAL.fullmatch(cells[0].strip()[:100]):
            detail = _("This last row looks like a total, so its number is not taken for an id.")
            raise Refusal(detail, code="total", field=self.columns[self.id_at])

    def _details(self, cells: list[str], status: str) -> dict[str, Any]:
        details: dict[str, Any] = {}
        for at, name, read in self.details:
            try:
                if cells[at] and (value := self._cell(read, cells, at)):
                    _put(details, name, value)
            except Refusal:
                # Refusing the row for a detail would lose its opt-out.
                if status not in statuses.OPT_OUTS:
                    raise
        return details

    def _cell(self, read: Callable[[str], Any], cells: list[str], at: int) -> Any:
        try:
            return read(cells[at].strip())
        except Refusal as refusal:
            raise Refusal(refusal.detail, code=refusal.code, field=self.columns[at]) from None


def _standing(what: str, cell: str) -> str:
    empty = cell.lower() in spellings.NOTHING
    if what == "status":
        return statuses.SUBSCRIBED if empty else statuses.status(cell)
    empty = spellings.is_nothing(cell)
    if what == "subscribed":
        return statuses.NONE if empty else what if statuses.happened(cell, what) else "stopped"
    return what if not empty and statuses.happened(cell, what) else statuses.SUBSCRIBED


def _detail(target: Target, spelling: str) -> tuple[str, Callable[[str], Any]] | None:
    """Where in a person's details a column goes, and how its cells are read."""
    name = target.name
    if target.what in _LONGEST:
        return target.what, partial(_text, _LONGEST[target.what])
    if target.kind == Field.Kind.TEXT:
        return "fields", cache(lambda cell: cell and {name: _text(values.LONGEST_TEXT, cell)})
    readers: dict[str, tuple[str, Callable[[str], Any]]] = {
        "language": ("language", languages.parse),
        "timezone": ("timezone", values.time_zone),
        "field": ("fields", lambda cell: {name: spellings.read(target.kind, spelling, cell)}),
        "tag": ("tags", lambda cell: statuses.truth(cell) and [name]),
        "topic": ("topics", lambda cell: (made := statuses.topic_choice(cell)) and {name: made}),
    }
    if target.what in readers:
        place, read = readers[target.what]
        return place, cache(lambda cell: None if spellings.is_nothing(cell) else read(cell))
    if target.what == "tags":
        return "tags", cache(_tags)
    return ("username", _username) if target.what == "username" else None


def _text(longest: int, cell: str) -> str:
    # Fixed-width exports pad with NUL.
    text = unguard(cell).rstrip("\0")
    if len(text) <= longest and text.isprintable():
        return text
    if re.search("[\udc80-\udcff]", text):
        detail = _("The cell has bytes of another encoding than the rest of the file.")
        raise Refusal(detail, code="encoding")
    return values.text(text, longest=longest)


def _username(cell: str) -> str:
    text = _text(64, cell)
    if text in ("NULL", "None", "\\N", "-"):
        return ""
    return found[1] if (found := ids.USERNAME.fullmatch(text)) else text


def _tags(cell: str) -> list[str]:
    text = _text(tags.MOST * (tags.LONGEST + 2), cell)
    # Lists as JSON and PostgreSQL write them.
    if re.fullmatch(r"""\[(["'].*["'])?\]|\{.*\}""", text):
        text = re.sub(r"""(^|,)\s*["']|["']\s*(?=,|$)""", r"\1", text[1:-1])
    parts = re.split("," if "," in text else "[;|\n]", text)
    found = tags.parse_all(part for part in parts if part.strip())
    if len(found) > tags.MOST:
        raise Refusal(_("A contact has at most %(most)d tags.") % {"most": tags.MOST})
    return found
