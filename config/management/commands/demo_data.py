import json
import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from config.demo import filling
from config.demo.clients import DemoError, Stack


class Command(BaseCommand):
    help = "Fill the console with sample data. `pregon demo` runs it after `demo_campaign`."
    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            filling.run(Stack.of(json.load(sys.stdin)))
        except DemoError as error:
            raise CommandError(str(error)) from None
