from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from messaging import restores


class Command(BaseCommand):
    help = "Show what a restore has left in doubt, and with --release let sending go on."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--release", action="store_true")

    def handle(self, *args: Any, release: bool, **options: Any) -> None:
        review = restores.review()
        if review is None:
            self.stdout.write("Sending is not held: no restore awaits review.")
            return
        self.stdout.write(
            f"The database is as it was at about {review.backup_at:%Y-%m-%d %H:%M} UTC.\n"
            f"Mailings that go on safely: {review.continuing}\n"
            f"Mailings that may be repeats, to be held: {review.doubtful_mailings}\n"
            f"Automatic messages that may be repeats, to be set aside: {review.doubtful_messages}"
        )
        if release:
            restores.release()
            self.stdout.write("Sending goes on.")
            return
        for account in review.send_only_accounts:
            self.stdout.write(f"{account} does not listen: have its updates forwarded again.")
        self.stdout.write(
            "Repeat the erasures, stops, pauses and cancellations made in Pregon since then.\n"
            "Then run `pregon review_restore --release`."
        )
