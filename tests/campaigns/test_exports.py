import csv

from accounts.workspaces.models import Event
from campaigns.models import Campaign
from tests.support.campaigns import expand


def test_results_have_a_row_for_each_destination(api, imported, news_bot):
    imported("chat_id,name\n6100000001,=Noor\n")
    news_bot.state = "active"
    news_bot.save()
    audience = {"account": news_bot.pk, "telegram_ids": [6100000001, 6100000002]}
    made = api.post("campaigns/", {"name": "News", "message": {"text": "Hi"}, "audience": audience})
    campaign = expand(Campaign.objects.get(pk=made.json()["id"]))

    text = api.get(f"campaigns/{campaign.pk}/export/").getvalue().decode("utf-8-sig")

    rows = csv.DictReader(text.splitlines())
    assert sorted((row["telegram_id"], row["first_name"], row["status"]) for row in rows) == [
        ("6100000001", "'=Noor", "queued"),
        ("6100000002", "", "skipped"),
    ]
    assert Event.objects.filter(kind="campaign.exported").exists()
