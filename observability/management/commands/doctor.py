from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from observability import doctor
from observability.doctor.findings import Verdict


class Command(BaseCommand):
    help = "Check settings, servers, keys, clock and workers, and say how to mend each."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--wait",
            type=int,
            default=10,
            metavar="SECONDS",
            help="how long the workers have to run a job (default: 10)",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        styles = {
            Verdict.OK: self.style.SUCCESS,
            Verdict.WARNING: self.style.WARNING,
            Verdict.FAILED: self.style.ERROR,
        }
        failures = 0
        for subject, finding in doctor.examine(options["wait"]):
            verdict = styles[finding.verdict](f"{finding.verdict:<8}")
            self.stdout.write(f"{verdict}{subject:<12}{finding.words}")
            failures += finding.verdict is Verdict.FAILED
        if failures:
            raise CommandError(f"{failures} failed.")
