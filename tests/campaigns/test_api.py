def post(api, account, **fields):
    body = {"name": "News", "message": {"text": "Hi"}, "audience": {"account": account.pk}}
    return api.post("campaigns/", body | fields)


def test_a_posted_campaign_reaches_each_subscriber_and_logs_its_id(
    api, bot, subscribe, sandbox, workers
):
    people = subscribe(bot, 5)
    answer = post(api, bot, message={"text": "Hi {{ first_name }}"})
    assert (answer.status_code, answer.json()["status"]) == (201, "pending")
    path = f"campaigns/{answer.json()['id']}/"
    workers.drain(until=lambda: api.get(path).json()["status"] == "done")

    arrived = sandbox.messages(bot.telegram_id)
    assert sorted(each["text"] for each in arrived) == [f"Hi {each.first_name}" for each in people]
    counts = api.get(path).json()["counts"]
    assert (counts["total"], counts["sent"], counts["queued"]) == (5, 5, 0)
    rows = api.every(f"{path}deliveries/?status=sent&page_size=2")
    assert {row["telegram_id"]: row["message_id"] for row in rows} == {
        m["to"]: m["id"] for m in arrived
    }
    assert sorted(row["message_ids"][0] for row in api.every(f"{path}log/")) == sorted(
        m["id"] for m in arrived
    )
    assert sandbox.violations() == []
