import json
import sys
from typing import Any

from django.core.management.base import BaseCommand
from django.db import transaction

from accounts.workspaces.models import Membership, User, Workspace
from accounts.workspaces.rest import keys
from accounts.workspaces.scoping import within


class Command(BaseCommand):
    help = "Make the first workspace and login. `pregon up` runs it, with JSON on standard input."
    requires_system_checks: list[str] = []

    @transaction.atomic
    def handle(self, *args: Any, **options: Any) -> None:
        given = json.load(sys.stdin)
        name = "Sandbox" if given["sandbox"] else "My workspace"
        workspace = Workspace.objects.order_by("pk").first() or Workspace.objects.create(name=name)
        with within(workspace.pk):
            if not User.objects.exists():
                user = User.objects.create_superuser(given["username"], password=given["password"])
                Membership.objects.create(workspace=workspace, user=user, role="owner")
            secret = given["api_key"]
            if given["sandbox"] and not (secret and keys.is_valid(secret)):
                secret = keys.create(workspace, "Sandbox", rate_per_minute=100_000)[1]
        self.stdout.write(json.dumps({"api_key": secret}))
