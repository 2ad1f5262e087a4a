import json
import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from config.demo import first_campaign
from config.demo.clients import DemoError, Stack


class Command(BaseCommand):
    help = "Send the demo's campaign. `pregon demo` runs it, with sandbox.json on standard input."
    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            first_campaign.run(Stack.of(json.load(sys.stdin)))
        except DemoError as error:
            raise CommandError(str(error)) from None
