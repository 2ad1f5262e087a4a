import getpass
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from django.core.files import File
from django.core.management.base import BaseCommand, CommandError, CommandParser
from rich.console import Console
from rich.progress import Progress

from accounts.models import Account
from accounts.workspaces.actors import Actor
from accounts.workspaces.errors import Refusal
from accounts.workspaces.scoping import everywhere, within
from messaging.audience.imports import exports, lifecycle, running
from messaging.audience.imports.cells import dates, numbers
from messaging.audience.imports.models import Import

_OPTIONS = ("dry_run", "enrol", "encoding", "separator", "sheet", "date_order", "decimal")
_REFUSALS_SHOWN = 20
_PAUSE_SECONDS = 0.2


class Command(BaseCommand):
    help = "Import a bot's existing subscribers from a CSV, TSV or Excel file."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("file", type=Path, metavar="FILE", help="the file, or - for standard input")
        add("--account", help="the bot's id or @username; not needed where there is one bot")
        add("--consent-source", required=True, help="where and how these people agreed")
        add("--dry-run", action="store_true", help="count, and change nothing")
        add("--enrol", action="store_true", help="start sequences for the new subscribers")
        add("--map", action="append", default=[], metavar="COLUMN=TARGET", help="may be repeated")
        add("--encoding", help="such as cp1251; found from the file otherwise")
        add("--separator", help="one character, or tab; found from the file otherwise")
        add("--sheet", help="the sheet of a workbook")
        add("--date-order", choices=dates.ORDERS, help="settles dates such as 01/02/2027")
        add("--decimal", choices=numbers.MARKS, help="settles numbers such as 1,234")
        add("--refused", type=Path, metavar="PATH", help="write the refused rows to this CSV file")
        add("--strict", action="store_true", help="end with status 1 if any row is refused")

    def handle(self, *args: Any, **options: Any) -> None:
        account = _bot(options["account"])
        try:
            with within(account.workspace_id):
                source = _upload(account, options)
                self._follow(source)
                self._report(source, options["refused"])
        except Refusal as refusal:
            raise CommandError(refusal.detail) from None
        except OSError as error:
            raise CommandError(f"{error.filename or options['file']}: {error.strerror}.") from None
        if source.status == Import.Status.FAILED:
            raise CommandError(source.detail + _FLAGS.get(source.code, ""))
        if options["strict"] and source.rejected:
            raise CommandError("Some rows were refused.")

    def _follow(self, source: Import) -> None:
        """It does the work itself whenever no worker is at it, so it needs none to be running."""
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("", total=100)
            try:
                while source.running:
                    bar.update(
                        task, completed=source.percent, description=source.get_stage_display()
                    )
                    if not running.advance(source) and source.running:
                        time.sleep(_PAUSE_SECONDS)
                        source.refresh_from_db()
            except KeyboardInterrupt:
                self.stderr.write(f"Import {source.pk} goes on in the background.")
                raise

    def _report(self, source: Import, path: Path | None) -> None:
        for note in source.notes:
            self.stdout.write(note)
        if source.status == Import.Status.FAILED and not any(source.counts.values()):
            return
        for column in source.columns:
            self.stdout.write(f"{_printable(column)} -> {_printable(source.mapping[column])}")
        shown = source.refusals.order_by("row")[:_REFUSALS_SHOWN]
        for each in shown:
            column = f", {_printable(each.column)}" if each.column else ""
            self.stdout.write(f"Row {each.row}{column}: {each.detail}")
        if source.rejected > len(shown) and not path:
            self.stdout.write(
                f"And {source.rejected - len(shown):,} more; --refused lists them all."
            )
        counts = source.counts | {"duplicates": source.duplicates}
        summary = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())
        title = "Dry run, nothing changed" if source.dry_run else f"Import {source.pk}"
        self.stdout.write(f"{title}: {summary}.")
        if path:
            with path.open("wb") as file:
                file.writelines(exports.refused_rows(source))


_FLAGS = {
    "no_id_column": " Here that is --map COLUMN=telegram_id.",
    "no_header": " Here that is --map 'Column 1=telegram_id'.",
    "ambiguous": " Here the options are --date-order and --decimal.",
}


def _printable(text: str) -> str:
    """A file's own text must not steer the terminal."""
    return text if text.isprintable() else ascii(text)


def _bot(name: str | None) -> Account:
    with everywhere():
        accounts = list(Account.listed().order_by("pk"))
    bots = [each for each in accounts if each.is_bot]
    wanted = (name or "").removeprefix("@").lower()
    named = [each for each in accounts if wanted in (str(each.pk), each.username.lower())]
    if len(found := named if name else bots) == 1:
        return found[0]
    if not bots:
        raise CommandError("No bot is connected. Connect the one that these people started.")
    known = ", ".join(f"{each.pk} ({each})" for each in bots[:20])
    raise CommandError(f"Name the bot with --account. There are: {known}.")


def _upload(account: Account, options: dict[str, Any]) -> Import:
    pairs = [text.rpartition("=") for text in options["map"]]
    if not all(equals for _column, equals, _target in pairs):
        raise CommandError("--map takes COLUMN=TARGET, as in --map 'User=telegram_id'.")
    given = {name: options[name] for name in _OPTIONS}
    given["mapping"] = {column: target for column, _equals, target in pairs}
    with _opened(options["file"]) as file:
        source = lifecycle.begin(account, file, options["consent_source"], by=_operator(), **given)
        lifecycle.store(source, file)
    return source


@contextmanager
def _opened(path: Path) -> Iterator["File[bytes]"]:
    with (
        sys.stdin.buffer if str(path) == "-" else path.open("rb") as given,
        TemporaryFile() as copy,
    ):
        if path.is_file():
            yield File(given, str(path))
        else:
            # A pipe can be read only once.
            shutil.copyfileobj(given, copy)
            file = File(copy, "standard input")
            file.size = copy.tell()
            yield file


def _operator() -> Actor:
    # A container's user may have no name.
    with suppress(KeyError, OSError):
        return Actor(f"{getpass.getuser()} (command line)")
    return Actor("command line")
