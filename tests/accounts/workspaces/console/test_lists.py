"""What holds for every list, and for the verb that deletes its rows."""

import pytest
from django.contrib import admin
from django.contrib.admin.utils import label_for_field
from django.utils.functional import Promise

from accounts.workspaces.console import url_of
from campaigns.feeds.models import Feed
from campaigns.sequences.models import Sequence
from messaging.models import Media
from tests.support.samples import SAMPLES


def test_every_columns_heading_can_be_translated():
    english_only = [
        (model.__name__, column)
        for model, pages in admin.site._registry.items()
        for column in pages.list_display
        if column != "__str__" and not isinstance(label_for_field(column, model, pages), Promise)
    ]
    assert english_only == []


@pytest.mark.parametrize("model", [Feed, Sequence, Media])
def test_deleting_asks_first_and_leads_back_to_the_list(console, workspace, model):
    row = SAMPLES[model](workspace, "Doomed")
    assert "cannot be undone" in console.get(url_of(row, "discard")).text
    after = console.post(url_of(row, "discard"), follow=True)
    assert f"“{row}” has been deleted." in after.text
    assert list(after.context["cl"].result_list) == []
