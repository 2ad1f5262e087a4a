"""The first stages: from a file in storage to blocks of rows and a mapping for them."""

import json
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils.translation import gettext as _

from accounts.workspaces import queues
from accounts.workspaces.errors import Conflict, Refusal
from messaging.audience import fields, topics, values
from messaging.audience.imports import checkpoints, mapping
from messaging.audience.imports.mapping import Target
from messaging.audience.imports.models import Block, Import
from messaging.audience.imports.reading import delimited, layouts, workbooks
from messaging.audience.imports.reading.delimited import Dialect, Row
from messaging.audience.imports.spellings import Evidence
from messaging.audience.models import Field, Topic

Stage = Import.Stage

_BLOCK_CHARACTERS = 2**20
# Some storages fetch the whole file each time it is opened, so it is opened seldom.
_READING_SECONDS = 10
_SAMPLE_ROWS = 100


def converted_name(source: Import) -> str:
    return f"{source.file.removesuffix('.csv')}.csv"


def delete_file(source: Import) -> None:
    if source.file:
        for name in (source.file.removesuffix(".csv"), converted_name(source)):
            default_storage.delete(name)
        Import.objects.filter(pk=source.pk).update(file="")
        source.file = ""


def _opened(source: Import) -> IO[bytes]:
    try:
        return default_storage.open(source.file)
    except FileNotFoundError:
        detail = _("The uploaded file is not in storage any more. Upload it again.")
        raise Refusal(detail, code="file_gone") from None


def open_file(source: Import) -> None:
    options = source.options
    with _opened(source) as file:
        if workbooks.is_one(file):
            layout, changes = _convert(source, file)
        else:
            asked = {name: options.get(name, "") for name in ("encoding", "separator")}
            layout = layouts.detect(file, **asked)
            changes = {"notes": [] if asked["encoding"] else _guessed(layout.dialect.encoding)}
    found = {"columns": layout.columns, "header_row": layout.header_row}
    checkpoints.enter(source, Stage.READING, dialect=asdict(layout.dialect), **found, **changes)


def _guessed(encoding: str) -> list[str]:
    note = _(
        "The file is not UTF-8 and was read as %(name)s. If names look wrong, give its encoding."
    )
    return [] if encoding.startswith("utf") else [note % {"name": encoding}]


def _convert(source: Import, file: IO[bytes]) -> tuple[layouts.Layout, dict[str, Any]]:
    with workbooks.sheets(file, source.options.get("sheet", "")) as (sheet, *others):
        default_storage.delete(converted_name(source))
        with sheet.path.open("rb") as text:
            name = default_storage.save(converted_name(source), File(text))
        size = sheet.path.stat().st_size
    note = _("Only the sheet “%(name)s” was read. To import %(others)s, name it as the sheet.")
    names = {"name": sheet.name, "others": ", ".join(f"“{each.name}”" for each in others)}
    notes = [values.storable(note % names, 1000)] if others else []
    return sheet.layout, {"file": name, "size": size, "notes": notes}


def read(source: Import) -> None:
    dialect, until = Dialect(**source.dialect), time.monotonic() + _READING_SECONDS
    with _opened(source) as file, delimited.decoded(file, dialect.encoding) as text:
        # A bookmark can be too large for a JSON number.
        bookmark = int(source.position.get("bookmark", 0))
        rows = delimited.Rows(text, dialect, bookmark, source.position.get("number", 0))
        for block in _blocks(rows, source.header_row):
            position = {"bookmark": str(rows.bookmark()), "number": rows.number}
            percent = checkpoints.percent(source, file.tell(), source.size)
            _keep(source, block, position=position, percent=percent)
            if time.monotonic() > until or queues.shutting_down.is_set():
                return
    checkpoints.enter(source, Stage.MAPPING, staged=True)


def _blocks(rows: delimited.Rows, header_row: int) -> Iterator[list[Row]]:
    block: list[Row] = []
    most, full_at = settings.IMPORT_PIECE_ROWS, _BLOCK_CHARACTERS
    for row in rows:
        if row[0] > header_row:
            block.append(row)
        if block and (len(block) >= most or rows.characters > full_at) and rows.can_pause:
            yield block
            block, full_at = [], rows.characters + _BLOCK_CHARACTERS
    if block:
        yield block


@transaction.atomic
def _keep(source: Import, rows: list[Row], **progress: Any) -> None:
    if source.rows + len(rows) > settings.IMPORT_ROWS:
        detail = _("The file has more than the limit of %(most)s rows. Split it.")
        raise Refusal(
            detail % {"most": f"{settings.IMPORT_ROWS:,}"}, code="too_large", field="file"
        )
    last = rows[-1][0]
    checkpoints.save(source, rows=source.rows + len(rows), last_row=last, **progress)
    source.blocks.create(workspace_id=source.workspace_id, last_row=last, rows=packed(rows))


def packed(rows: list[Row]) -> str:
    return json.dumps(rows, separators=(",", ":"))


def rows_of(block: Block) -> list[Row]:
    rows: list[Row] = json.loads(block.rows)
    return rows


def sample(source: Import) -> list[Row]:
    first = source.blocks.order_by("last_row").first()
    return [row for row in rows_of(first)[:_SAMPLE_ROWS] if not row[2]] if first else []


def proposed(source: Import) -> dict[str, Target]:
    """The suggestion, with what was asked for in its place."""
    suggested = mapping.suggest(source.columns, sample(source), source.account)
    return mapping.overrule(suggested, source.options.get("mapping") or {})


def targets_of(source: Import) -> dict[str, Target]:
    """The mapping that it would run with, or a `Refusal` that says what is wrong with it."""
    targets, known = proposed(source), fields.defined()
    mapping.check(targets, source.options.get("mapping") or {})
    for column, target in targets.items():
        if target.what == "field" and (field := known.get(target.name)):
            require_kind(field, target)
            targets[column] = replace(target, kind=field.kind)
    _require_room(targets, "field", set(Field.objects.values_list("key", flat=True)))
    _require_room(targets, "topic", set(Topic.objects.values_list("name", flat=True)))
    return targets


def require_kind(field: Field, target: Target) -> None:
    if target.kind not in ("", field.kind):
        detail = _("The field %(key)s exists, with the type %(kind)s.")
        raise Conflict(detail % {"key": field.key, "kind": field.kind}, field="mapping")


def _require_room(targets: dict[str, Target], what: str, existing: set[str]) -> None:
    wanted = {target.name for target in targets.values() if target.what == what}
    if wanted - existing and len(wanted | existing) > _MOST[what]:
        detail = _(
            "A workspace has at most %(field)d fields and %(topic)d topics, and these columns "
            "would make more. Leave some out."
        )
        raise Conflict(detail % _MOST, code=f"too_many_{what}s", field="mapping")


_MOST = {"field": fields.MOST_FIELDS, "topic": topics.MOST}


def map_columns(source: Import) -> None:
    delete_file(source)
    # Stored even if it will not do, for the user to see what to change.
    checkpoints.save(source, mapping=_as_text(proposed(source)))
    if source.guided:
        checkpoints.save(source, status=Import.Status.WAITING)
        return
    targets = targets_of(source)
    source.entries.all().delete()
    source.refusals.all().delete()
    evidence = [
        asdict(Evidence.about(column, target.kind))
        for column, target in targets.items()
        if target.what == "field"
    ]
    position = {"after": 0, "evidence": evidence}
    checkpoints.enter(source, Stage.SURVEYING, position, mapping=_as_text(targets))


def survey(source: Import) -> None:
    evidence = [Evidence(**each) for each in source.position["evidence"]]
    undecided = [each for each in evidence if each.fits]
    later = source.blocks.filter(last_row__gt=source.position["after"]).order_by("last_row")
    if not undecided or (block := later.first()) is None:
        _settle(source, evidence)
        return
    width = len(source.columns)
    # A row with cells to spare is refused, and those it has may be in the wrong columns.
    rows = [row for row in rows_of(block) if not (row[2] or "".join(row[1][width:]).strip())]
    for each in undecided:
        each.weigh(_cells(source, rows, each.column).items())
    position = {"after": block.last_row, "evidence": list(map(asdict, evidence))}
    percent = checkpoints.percent(source, block.last_row, source.last_row)
    checkpoints.save(source, position=position, percent=percent)


def _cells(source: Import, rows: list[Row], column: str) -> dict[str, int]:
    """Each different cell of a person's row, with the first row that has it."""
    at, id_at = source.columns.index(column), id_place(source) or 0
    found: dict[str, int] = {}
    for number, cells, _fault in rows:
        # Totals and repeated headers have no digit at the end of their id.
        if max(at, id_at) < len(cells) and cells[id_at].rstrip(" \t\xa0\"'")[-1:].isdigit():
            found.setdefault(cells[at].strip(), number)
    return found


def id_place(source: Import) -> int | None:
    places = (
        at for at, name in enumerate(source.columns) if source.mapping.get(name) == mapping.ID
    )
    return next(places, None)


def _settle(source: Import, evidence: list[Evidence]) -> None:
    targets, spellings = mapping.stored(source.mapping), {}
    for each in evidence:
        kind, spellings[each.column] = each.verdict(source.options, source.dialect["separator"])
        targets[each.column] = replace(targets[each.column], kind=kind)
    settled = {"mapping": _as_text(targets), "spellings": spellings}
    checkpoints.enter(source, Stage.CHECKING, {"after": 0, "entries": 0}, **settled)


def _as_text(targets: dict[str, Target]) -> dict[str, str]:
    return {column: str(target) for column, target in targets.items()}
