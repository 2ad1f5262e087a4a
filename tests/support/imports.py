"""Imports through the API. PYTEST_DONT_REWRITE"""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from accounts.models import Account
from messaging.audience.imports.models import Import
from tests.support.samples import sample


@pytest.fixture
def news_bot(workspace):
    """An import never talks to Telegram, so this bot has no session."""
    return Account.objects.create(workspace=workspace, kind="bot", username="news_bot")


@pytest.fixture
def upload(api, news_bot, settings, tmp_path):
    """Posts text or bytes as a file, and gives the response."""
    settings.MEDIA_ROOT = tmp_path / "media"

    def upload(content, *, name="people.csv", client=api, **fields):
        file = SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)
        given = {"file": file, "account": news_bot.pk, "consent_source": "Our old bot"} | fields
        return client.post("imports/", given, format="multipart")

    return upload


@pytest.fixture
def imported(api, upload, workers):
    """Uploads, lets the workers finish, and gives the import as the API shows it."""

    def imported(content, *, client=api, **fields):
        response = upload(content, client=client, **fields)
        assert response.status_code == 202, response.content
        workers.drain()
        return client.get(f"imports/{response.json()['id']}/").json()

    return imported


@sample(Import)
def finished_import(workspace, mark):
    account = Account.objects.create(workspace=workspace, kind="bot", name=mark)
    texts = dict.fromkeys(("name", "consent_source", "uploader", "detail"), mark)
    state = {"status": "done", "dry_run": True, "staged": True, "rejected": 1}
    source = Import.objects.create(
        workspace=workspace, account=account, columns=[mark], notes=[mark], **texts, **state
    )
    source.blocks.create(workspace=workspace, last_row=2, rows=f'[[2,["{mark}"],""]]')
    refused = {"column": mark, "detail": mark, "cells": [mark], "mentions": []}
    source.refusals.create(workspace=workspace, row=2, **refused)
    return source
