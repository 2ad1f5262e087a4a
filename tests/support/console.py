"""Test clients that are logged in to the console. Each has its `user`."""

import itertools

import pytest
from django.test import Client

from accounts.workspaces.models import Membership, User

PASSWORD = "correct horse battery"


@pytest.fixture
def console_as(workspace):
    """Takes a role or "operator", and a workspace other than the test's own."""
    home = workspace
    numbers = itertools.count(1)

    def log_in(role, workspace=None):
        workspace = workspace or home
        name = f"{role}{next(numbers)}"
        operator = role == "operator"
        user = User.objects.create_user(
            name, f"{name}@example.org", PASSWORD, is_superuser=operator
        )
        if not operator:
            Membership.objects.create(workspace=workspace, user=user, role=role)
        client = Client()
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        session = client.session
        session["workspace"] = workspace.pk
        session.save()
        client.user, client.password = user, PASSWORD
        return client

    return log_in


@pytest.fixture
def console(console_as):
    return console_as("owner")
