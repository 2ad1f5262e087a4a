import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from accounts import target
from accounts.mtproto.outcomes import TelegramError
from accounts.workspaces.errors import Refusal

_ONLY_THE_SANDBOX = (
    "This tests the sandbox, not Telegram. The sandbox is set, or `pregon up` last ran it. "
    "For Telegram, run this beside a plain `pregon up`."
)


class Command(BaseCommand):
    help = (
        "Check what Pregon assumes of Telegram, with a spare bot and your own chat. "
        "It asks for the bot's token, or reads it from standard input."
    )
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--wait", type=float, default=180, help="seconds to open the link")

    def handle(self, *args: Any, wait: float, **options: Any) -> None:
        from accounts.mtproto.smoke import SmokeTest

        if settings.SANDBOX_PORT:
            self.stdout.write(_ONLY_THE_SANDBOX)
        failed = 0
        try:
            test = SmokeTest(target.configured(), patience=wait)
            token = getpass("Bot token: ") if sys.stdin.isatty() else sys.stdin.readline()
            for finding in test.run(token.strip(), self._invite):
                failed += not finding.holds
                seen = f" ({finding.seen})" if finding.seen else ""
                self.stdout.write(
                    f"{'ok    ' if finding.holds else 'FAILED'} {finding.assumption}{seen}"
                )
        except Refusal as refusal:
            raise CommandError(refusal.detail) from None
        except TelegramError as error:
            raise CommandError(f"The test could not go on: {error}.") from None
        except TimeoutError:
            raise CommandError("Nobody opened the link in time, or Telegram fell silent.") from None
        if failed:
            raise CommandError(f"{failed} of Pregon's assumptions did not hold.")

    def _invite(self, link: str) -> None:
        self.stdout.write(f"Open this link in Telegram and press Start: {link}")
        self.stdout.flush()
