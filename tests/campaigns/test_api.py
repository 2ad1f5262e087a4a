from accounts.workspaces.scoping import within
from campaigns.models import Campaign
from messaging.models import Mailing, Media
from tests.support.api import Api, problem
from tests.support.campaigns import enrol, expand, finish, idle_account, launch, limit_quota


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


def test_every_verb_from_draft_to_recall(
    api, bot, subscribe, sandbox, workers, monkeypatch, unlimited
):
    monkeypatch.setattr("accounts.limits.PERSON_GAP", 0)
    tester, refused, _third = subscribe(bot, 3)
    made = post(api, bot, draft=True).json()
    path, campaign = f"campaigns/{made['id']}/", Campaign.objects.get()

    def do(verb, **body):
        answer = api.post(f"{path}{verb}/", body)
        assert answer.status_code in (200, 202), answer.content
        return answer.json()

    assert made["verbs"] == ["change", "launch", "preflight", "test", "duplicate", "delete"]
    assert api.get(f"{path}preflight/").status_code == 404
    assert do("preflight")["recipients"] == api.get(f"{path}preflight/").json()["recipients"] == 3
    do("test", contacts=[tester.pk])
    workers.drain(until=lambda: sandbox.messages(bot.telegram_id))
    assert [each["to"] for each in sandbox.messages(bot.telegram_id)] == [tester.telegram_id]

    sandbox.fault(bot.telegram_id, error="PEER_ID_INVALID", to=refused.telegram_id)
    steps = ["launch", "launch", "pause", "pause", "resume", "resume"]
    assert [do(verb)["status"] for verb in steps] == ["pending"] * 2 + ["paused"] * 2 + [
        "sending"
    ] * 2
    finish(campaign, workers)
    report = api.get(f"{path}report/").json()
    assert [(each["reason"], each["count"]) for each in report["unsent"]] == [
        ("PEER_ID_INVALID", 1)
    ]
    for query in ["status=failed", "reason=PEER_ID_INVALID", f"telegram_id={refused.telegram_id}"]:
        assert [row["telegram_id"] for row in api.every(f"{path}deliveries/?{query}")] == [
            refused.telegram_id
        ]
    assert problem(api.post(f"{path}pause/"), 409) == ("status", "wrong_status")
    assert problem(api.patch(path, {"lane": "urgent"}), 409) == ("status", "wrong_status")

    for verb, body in [("retry", {}), ("edit", {"message": {"text": "New"}}), ("recall", {})]:
        do(verb, **body)
        finish(campaign, workers)
    done = api.every(f"{path}corrections/")
    assert [(each["kind"], each["status"], each["counts"]["sent"]) for each in done] == [
        ("edit", "done", 3),
        ("recall", "done", 3),
    ]
    assert len(api.every(f"{path}log/")) == 4
    assert len(api.every(f"{path}log/?correction={done[0]['id']}")) == 3
    assert [(each["text"], each["deleted"]) for each in sandbox.messages(bot.telegram_id)] == [
        ("Hi", False)
    ] + [("New", True)] * 3


def test_bad_input_is_refused_at_its_field_and_stores_nothing(api, sender, other_workspace):
    with within(other_workspace.pk):
        theirs = idle_account(other_workspace)
        their_file = Media.objects.create(workspace=other_workspace, kind="photo", size=1)
    ours, future = {"account": sender.pk}, "2100-01-01T00:00:00Z"
    for fields, field in [
        ({"name": " "}, "name"),
        ({"message": {"text": ""}}, "message.text"),
        ({"message": {"text": "x" * 4097}}, "message.text"),
        ({"message": {"text": "{{ nope }}"}}, "message.text"),
        ({"message": {"text": "Hi", "colour": 1}}, "message.colour"),
        ({"message": "Hi"}, "message"),
        ({"message": {"media": [{"id": their_file.pk}]}}, "message.media.0.id"),
        ({"audience": {}}, "audience"),
        ({"audience": {"account": theirs.pk}}, "audience.account"),
        ({"audience": {"segments": [999]}}, "audience.segments"),
        ({"audience": ours | {"segments": []}}, "audience.segments"),
        ({"audience": ours | {"exclude": {"topics": [999]}}}, "audience.exclude.topics"),
        ({"audience": ours | {"telegram_ids": []}}, "audience.telegram_ids"),
        ({"audience": ours | {"telegram_id_count": 3}}, "audience.telegram_ids"),
        ({"audience": ours | {"telegram_ids": [1, "x"]}}, "audience.telegram_ids.1"),
        ({"audience": {"telegram_ids": [1]}}, "audience.account"),
        ({"expires_at": "2020-01-01T00:00:00Z"}, "expires_at"),
        ({"send_at": future, "expires_at": future}, "expires_at"),
        ({"send_at": "0001-01-02T00:00:00Z"}, "send_at"),
        ({"local_at": future}, "local_at"),
        ({"local_at": "2100-01-01"}, "local_at"),
        ({"local_at": "2020-01-01T09:00"}, "local_at"),
        ({"repeat": {"timezone": "UTC", "cron": "soon"}}, "repeat.cron"),
        ({"variants": [{"text": "{{ nope }}"}]}, "variants.0.text"),
        ({"test_percent": 10}, "variants"),
        ({"test_percent": 10, "variants": [{"text": "B"}]}, "track_links"),
        ({"stars_cap": -1}, "stars_cap"),
        (
            {"stars_cap": 1, "audience": {"account": idle_account(sender.workspace, "user").pk}},
            "stars_cap",
        ),
    ]:
        assert problem(post(api, sender, **fields))[0] == field, fields
    limit_quota(sender.workspace, 0)
    assert problem(post(api, sender), 402) == ("audience", "quota_exhausted")
    assert not Campaign.objects.exists()
    assert not Mailing.objects.exists()


def test_a_draft_that_is_sent_back_as_read_keeps_its_ids(api, sender):
    ann, _other = enrol(sender, 2)
    audience = {"account": sender.pk, "telegram_ids": [ann.telegram_id]}
    repeat = {"timezone": "Europe/Berlin", "every": "week", "at": "09:00", "weekdays": ["mon"]}
    read = post(api, sender, audience=audience, repeat=repeat, draft=True).json()
    assert (read["audience"], read["repeat"]) == (
        {"account": sender.pk, "telegram_id_count": 1},
        repeat,
    )
    path = f"campaigns/{read['id']}/"
    assert api.patch(path, read).json()["revision"] == 1
    assert api.patch(path, read | {"repeat": None}).json()["revision"] == 2
    api.post(f"{path}launch/")
    assert [each.destination_id for each in expand(Campaign.objects.get()).deliveries] == [ann.pk]


def test_a_duplicate_recovers_the_ids_that_were_dropped(api, sender):
    ann, _other = enrol(sender, 2)
    original = expand(launch(sender, telegram_ids=[ann.telegram_id, 42]))
    copy = api.post(f"campaigns/{original.pk}/duplicate/").json()
    assert (copy["name"], copy["status"], copy["counts"]["total"]) == ("Copy of News", "draft", 0)
    api.post(f"campaigns/{copy['id']}/preflight/")
    findings = api.every(f"campaigns/{copy['id']}/preflight/findings/?kind=excluded")
    assert [(each["telegram_id"], each["reason"]) for each in findings] == [(42, "not_subscribed")]
    assert api.delete(f"campaigns/{copy['id']}/").status_code == 204
    assert api.delete(f"campaigns/{original.pk}/").status_code == 409


def test_a_campaign_copies_a_template(api, sender, workspace):
    photo = Media.objects.create(workspace=workspace, kind="photo", size=1)
    body = {"name": "Weekly", "message": {"text": "Hi", "media": [{"id": photo.pk}]}}
    template = api.post("templates/", body).json()
    assert template["message"]["media"] == [{"id": photo.pk, "kind": "photo"}]
    assert problem(api.post("templates/", body), 409) == ("name", "exists")
    made = api.post("campaigns/", {"name": "N", "template": template["id"], "draft": True}).json()
    path = f"templates/{template['id']}/"
    assert problem(api.patch(path, {"message": {"text": "{{ nope }}"}}))[0] == "message.text"
    assert api.patch(path, {"message": {"text": "Other"}}).json()["name"] == "Weekly"
    assert api.delete(path).status_code == 204
    assert api.get(f"campaigns/{made['id']}/").json()["message"] == template["message"]


def test_a_template_declares_its_own_variables(api, sender):
    body = {"name": "Receipt", "message": {"text": "Order {{ order }}"}}
    assert problem(api.post("templates/", body))[0] == "message.text"
    assert problem(api.post("templates/", body | {"variables": ["a b"]}))[0] == "variables"
    template = api.post("templates/", body | {"variables": ["order"]}).json()["id"]
    assert problem(api.patch(f"templates/{template}/", {"variables": []}))[0] == "message.text"
    as_campaign = api.post("campaigns/", {"name": "N", "template": template, "draft": True})
    assert problem(as_campaign) == ("message.text", "unknown_variable")


def test_a_file_stays_while_a_variant_may_still_send_it(api, sender, photo):
    made = post(api, sender, variants=[{"media": [photo.pk]}], draft=True).json()
    assert api.delete(f"media/{photo.pk}/").status_code == 409
    api.delete(f"campaigns/{made['id']}/")
    assert api.delete(f"media/{photo.pk}/").status_code == 204


def test_a_test_send_needs_a_subscription(api, sender):
    (stopped,) = enrol(sender, 1, "stopped")
    path = f"campaigns/{post(api, sender, draft=True).json()['id']}/test/"
    assert problem(api.post(path, {"contacts": [stopped.pk]}), 409) == ("contacts", "stopped")


def test_another_key_approves(api, sender, workspace):
    workspace.requires_approval = True
    workspace.save()
    made = post(api, sender).json()
    assert [wait["code"] for wait in made["waiting"]] == ["approval"]
    path = f"campaigns/{made['id']}/approve/"
    assert problem(api.post(path), 409)[1] == "own_change"
    assert Api(workspace).post(path, {"revision": 1}).json()["status"] == "pending"


def test_the_list_filters_and_takes_as_few_queries_for_many(
    api, sender, django_assert_max_num_queries
):
    enrol(sender, 2)
    for number in range(12):
        expand(launch(sender, name=f"Issue {number}"))
    post(api, sender, draft=True)
    with django_assert_max_num_queries(8):
        listed = api.every("campaigns/?status=sending")
    assert [each["counts"]["queued"] for each in listed] == [2] * 12
    assert [each["name"] for each in api.every("campaigns/?name=SUE 1")] == [
        "Issue 11",
        "Issue 10",
        "Issue 1",
    ]
