"""Looks at whole columns: what type a new field is, and how its dates or numbers are spelled."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from accounts.workspaces.errors import Refusal
from messaging.audience import values
from messaging.audience.imports import headings
from messaging.audience.imports.cells import dates, numbers, statuses
from messaging.audience.models import Field

Kind = Field.Kind

#: How databases and data tools write an empty cell. In a text column they are text.
NOTHING = frozenset(("", "null", "\\n", "n/a", "#n/a", "nan", "nat", "-", "—", "0000-00-00"))
_SPELLINGS: dict[str, tuple[str, ...]] = {Kind.DATE: dates.ORDERS, Kind.NUMBER: numbers.MARKS}


def is_nothing(cell: str) -> bool:
    return cell.lower() in NOTHING or cell == "None"


def _readings(kind: str, cell: str, *, surely: bool) -> Mapping[str, Any]:
    if kind == Kind.DATE:
        return dates.readings(cell, counted=surely)
    if kind == Kind.NUMBER:
        return numbers.readings(cell, surely=surely)
    return {"": True} if headings.plain(cell) in statuses.TRUTHS else {}


def read(kind: str, spelling: str, cell: str) -> Any:
    """A value of a typed field, as it is stored."""
    if kind == Kind.BOOLEAN:
        return statuses.truth(cell)
    found = _readings(kind, cell, surely=True)
    if spelling in found:
        return found[spelling]
    if len(set(found.values())) == 1:
        return next(iter(found.values()))
    return values.day(cell) if kind == Kind.DATE else values.number(cell)


@dataclass
class Evidence:
    """What the cells so far say of one column. It is stored as JSON between pieces."""

    column: str
    #: The field's type where that is fixed already.
    kind: str
    #: Each type that is still possible, with the spellings that read every cell.
    fits: dict[str, list[str]]
    #: For a type, the first row and cell that can be read in two ways.
    doubts: dict[str, tuple[int, str]] = field(default_factory=dict)
    filled: bool = False

    @classmethod
    def about(cls, column: str, kind: str) -> "Evidence":
        if kind:
            kinds = [kind] if kind in _SPELLINGS else []
        else:
            kinds = (
                [] if headings.suggests_codes(column) else [Kind.DATE, Kind.NUMBER, Kind.BOOLEAN]
            )
        return cls(column, kind, {each: list(_SPELLINGS.get(each, ())) for each in kinds})

    def weigh(self, cells: Iterable[tuple[str, int]]) -> None:
        """Takes each different cell with its first row."""
        sure = {self.kind, Kind.DATE if headings.suggests_dates(self.column) else ""}
        for cell, row in cells:
            if not self.fits:
                return
            if not is_nothing(cell):
                self.filled = True
                for kind in list(self.fits):
                    self._note(kind, _readings(kind, cell, surely=kind in sure), row, cell)

    def _note(self, kind: str, found: Mapping[str, Any], row: int, cell: str) -> None:
        if found:
            self.fits[kind] = [each for each in self.fits[kind] if each in found]
            if len(set(found.values())) > 1:
                self.doubts.setdefault(kind, (row, cell))
        elif not self.kind:
            del self.fits[kind]

    def verdict(self, options: Mapping[str, str], separator: str) -> tuple[str, str]:
        """The column's type and spelling. Raises `Refusal` rather than guess."""
        kind = self.kind or (next(iter(self.fits), Kind.TEXT) if self.filled else Kind.TEXT)
        fitting = self.fits.get(kind, [])
        if len(fitting) == 1 or kind not in self.doubts:
            return kind, fitting[0] if fitting else ""
        row, cell = self.doubts[kind]
        if kind == Kind.DATE:
            option, usual = "date_order", dates.customary_order(cell)
        else:
            option, usual = "decimal", "point" if separator == "," and "." in cell else None
        if chosen := options.get(option) or (usual if usual in fitting else None):
            return kind, chosen
        raise _ambiguous(option, {"row": row, "cell": cell, "column": self.column})


def _ambiguous(option: str, where: Mapping[str, object]) -> Refusal:
    if option == "date_order":
        detail = _(
            "Row %(row)d has the ambiguous date %(cell)s in “%(column)s”, and the column does not "
            "show whether the day or the month comes first. Set date_order to dmy, mdy or ymd."
        )
    else:
        detail = _(
            "Row %(row)d has the ambiguous number %(cell)s in “%(column)s”, and the column does "
            "not show whether that mark is for decimals or thousands. Set decimal to point or "
            "comma."
        )
    return Refusal(detail % where, code="ambiguous", field=option)
