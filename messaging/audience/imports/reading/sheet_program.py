"""Writes a workbook's sheets as CSV files: FOLDER MEMORY BYTES SHEET, and prints their names.

It is a program of its own because the library holds a sheet as a full grid. Two cells far apart
can ask for gigabytes, whatever size the file declares, and running out ends the process.
"""

import csv
import json
import resource
import signal
import sys
from contextlib import suppress
from datetime import date
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

_CPU_SECONDS = 300
_MOST_SHEETS = 20


def _text(value: object) -> object:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, float):
        # A spreadsheet shows 15 digits, so its 0.1 + 0.2 is 0.3.
        return f"{value:.15g}"
    return value.isoformat() if isinstance(value, date) else value


def _write(workbook: CalamineWorkbook, name: str, path: Path) -> None:
    sheet = workbook.get_sheet_by_name(name)
    with path.open("w", encoding="utf-8", newline="") as file:
        # Rows come from the first one on, so they keep their numbers.
        rows = sheet.iter_rows() if sheet.start else iter(())
        csv.writer(file).writerows(map(_text, row) for row in rows)


def _convert(folder: Path, wanted: str) -> dict[str, list[str]]:
    with (folder / "workbook").open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    sheets = [each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    shown = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    named = [each.name for each in sheets if each.name.casefold() == wanted.casefold()]
    written = named if wanted else shown[:_MOST_SHEETS]
    for place, name in enumerate(written):
        _write(workbook, name, folder / f"{place}.csv")
    return {"shown": shown, "written": written}


def main(folder: str, memory: str, size: str, wanted: str) -> None:
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    for kind, most in (
        (resource.RLIMIT_AS, int(memory)),
        (resource.RLIMIT_FSIZE, int(size)),
        (resource.RLIMIT_CPU, _CPU_SECONDS),
        (resource.RLIMIT_CORE, 0),
    ):
        # macOS refuses some of them.
        with suppress(ValueError, OSError):
            resource.setrlimit(kind, (most, most))
    print(json.dumps(_convert(Path(folder), wanted)))


if __name__ == "__main__":
    main(*sys.argv[1:])
