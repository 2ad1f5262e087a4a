"""Clients of the customer API. Other plugins may import this: PYTEST_DONT_REWRITE."""

import pytest
from django_scopes.state import state
from rest_framework.test import APIClient

from accounts.workspaces.actors import SYSTEM
from accounts.workspaces.rest import keys
from accounts.workspaces.rest.models import ApiKey
from accounts.workspaces.webhooks import endpoints
from accounts.workspaces.webhooks.models import Call, Endpoint
from tests.support.samples import sample


class Api(APIClient):
    """Sends JSON unless given `format="multipart"`. Paths are relative to /api/v1/."""

    default_format = "json"

    def __init__(self, workspace, **key_options):
        super().__init__()
        self.key, self.secret = keys.create(workspace, "Tests", **key_options)
        self.credentials(HTTP_AUTHORIZATION=f"Bearer {self.secret}")

    def generic(self, method, path, *args, **kwargs):
        if not path.startswith(("/", "http://", "https://")):
            path = f"/api/v1/{path}"
        # A real request starts in no scope, whatever scope the test is in.
        outer = state.set({})
        try:
            return super().generic(method, path, *args, **kwargs)
        finally:
            state.reset(outer)

    def every(self, path):
        """The results of all of a list's pages."""
        results = []
        while path:
            response = self.get(path)
            assert response.status_code == 200, response.content
            results += response.json()["results"]
            path = response.json()["next"]
        return results


def problem(response, status=400):
    """The field and code of the first error in a problem document."""
    assert response.status_code == status, response.content
    assert response["Content-Type"] == "application/problem+json"
    document = response.json()
    return (document["errors"][0]["field"] if document["errors"] else ""), document["code"]


@pytest.fixture
def api(workspace):
    return Api(workspace)


@pytest.fixture
def other_api(other_workspace):
    return Api(other_workspace)


@sample(ApiKey)
def key(workspace, mark):
    return keys.create(workspace, mark)[0]


@sample(Endpoint)
def endpoint(workspace, mark):
    url = f"https://shop.test/{mark}"
    return endpoints.create(workspace, url, ["account.banned"], by=SYSTEM)[0]


@sample(Call)
def call(workspace, mark):
    return endpoints.send_test(endpoint(workspace, mark), by=SYSTEM)
